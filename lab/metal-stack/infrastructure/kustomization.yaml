# The kind infrastructure, on the cluster's default storage class.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../overlays/kind/infrastructure
patches:
  - target: {kind: MariaDB}
    patch: |
      - {op: remove, path: /spec/storage/storageClassName}
  - target: {kind: GarageCluster}
    patch: |
      - {op: remove, path: /spec/storage/metadata/storageClassName}
      - {op: remove, path: /spec/storage/data/storageClassName}
