# Every service that the control plane's catalogue aims at. Nothing is behind the Gateway: the load runs in the cluster.
apiVersion: c5c3.io/v1alpha1
kind: ControlPlane
metadata: {name: controlplane}
spec:
  openStackRelease: "2026.1"
  sizing: {profile: Minimal}
  infrastructure:
    # The scenario writes this Secret, for a vhost on the broker of ../messaging.
    messaging: {secretRef: {name: controlplane-messaging}}
  services:
    keystone: {}
    horizon: {}
    placement: {}
    nova: {}
    neutron: {ovn: {centralRef: {name: controlplane-ovn}}}
    barbican: {secretStore: {dedicated: {}}}
    glance:
      backends:
        - name: default
          type: S3
          isDefault: true
          s3:
            endpoint: http://garage.shared-services.svc.cluster.local:3900
            region: garage
            bucket: glance-images
            credentialsSecretRef: {name: garage-s3-credentials}
    cinder:
      backends:
        - {name: nfs1, type: NFS, nfs: {server: nfs-server.openstack.svc.cluster.local, path: /volumes}}
      backupBackend: {name: nfsbk, type: NFS, nfs: {server: nfs-server.openstack.svc.cluster.local, path: /backups}}
