# Opt-in (WITH_NFS): the kind NFS stack with a larger claim. The deploy applies client-policy.yaml before it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../overlays/kind/nfs
  - client-modules-daemonset.yaml
components:
  - ../components/module-loader
  - ../components/libvirt-image
patches:
  - target: {kind: PersistentVolumeClaim}
    patch: |
      - {op: remove, path: /spec/storageClassName}
      - {op: replace, path: /spec/resources/requests/storage, value: 100Gi}
