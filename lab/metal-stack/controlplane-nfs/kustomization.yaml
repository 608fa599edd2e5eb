# The lab's OpenStack with an NFS volume backend beside Ceph. It needs WITH_NFS.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../controlplane
patches:
  - target: {kind: ControlPlane}
    patch: |
      - op: add
        path: /spec/services/cinder/backends/-
        value:
          name: nfs1
          type: NFS
          nfs: {server: nfs-server.openstack.svc.cluster.local, path: /volumes}
