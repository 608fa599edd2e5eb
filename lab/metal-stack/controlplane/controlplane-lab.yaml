# Every service at one replica. The public endpoints name port 8443, the local end of a port-forward to the Gateway.
apiVersion: c5c3.io/v1alpha1
kind: ControlPlane
metadata: {name: controlplane, namespace: openstack}
spec:
  openStackRelease: "2026.1"
  sizing: {profile: Minimal}
  infrastructure: {messaging: {}}
  services:
    keystone:
      publicEndpoint: https://keystone.127-0-0-1.nip.io:8443/v3
      gateway: {parentRef: {name: openstack-gw}, hostname: keystone.127-0-0-1.nip.io, path: /}
    horizon:
      gateway: {parentRef: {name: openstack-gw}, hostname: horizon.127-0-0-1.nip.io}
    placement:
      publicEndpoint: https://placement.127-0-0-1.nip.io:8443
      gateway: {parentRef: {name: openstack-gw}, hostname: placement.127-0-0-1.nip.io}
    barbican:
      publicEndpoint: https://barbican.127-0-0-1.nip.io:8443
      gateway: {parentRef: {name: openstack-gw}, hostname: barbican.127-0-0-1.nip.io}
      secretStore: {dedicated: {}}
    glance:
      publicEndpoint: https://glance.127-0-0-1.nip.io:8443
      gateway: {parentRef: {name: openstack-gw}, hostname: glance.127-0-0-1.nip.io}
      backends:
        - name: default
          type: S3
          isDefault: true
          s3:
            endpoint: http://garage.shared-services.svc.cluster.local:3900
            region: garage
            bucket: glance-images
            credentialsSecretRef: {name: garage-s3-credentials}
    neutron:
      publicEndpoint: https://neutron.127-0-0-1.nip.io:8443
      gateway: {parentRef: {name: openstack-gw}, hostname: neutron.127-0-0-1.nip.io}
      ovn: {centralRef: {name: controlplane-ovn}}
      # The pod network's MTU, a safe bound for the tunnels. Tenant networks get 58 less: 1402.
      extraConfig: {DEFAULT: {global_physnet_mtu: "1460"}}
    nova:
      publicEndpoint: https://nova.127-0-0-1.nip.io:8443
      gateway: {parentRef: {name: openstack-gw}, hostname: nova.127-0-0-1.nip.io}
      # Creates the account and the Secret that ../hypervisor gives to the hypervisor operator.
      hypervisorOperator: {}
    cinder:
      publicEndpoint: https://cinder.127-0-0-1.nip.io:8443
      gateway: {parentRef: {name: openstack-gw}, hostname: cinder.127-0-0-1.nip.io}
      # Both networks lists are one shoot's podNetwork and serviceNetwork: take yours from kube-system/shoot-info.
      backends:
        - name: ceph1
          type: RBD
          rbd:
            pool: volumes
            user: cinder
            keySecretRef: {name: ceph-client-cinder}
            monitors: [rook-ceph-mon-a.rook-ceph.svc.cluster.local]
            networks: [10.240.0.0/13, 10.248.0.0/18]
            # The libvirt secret that ../hypervisor/ceph-secret.sh defines.
            secretUUID: 090e4a3c-6c20-4e74-82dc-1a70382babe8
      backupBackend:
        name: cephbk
        type: RBD
        rbd:
          pool: backups
          user: cinder-backup
          keySecretRef: {name: ceph-client-cinder-backup}
          monitors: [rook-ceph-mon-a.rook-ceph.svc.cluster.local]
          networks: [10.240.0.0/13, 10.248.0.0/18]
