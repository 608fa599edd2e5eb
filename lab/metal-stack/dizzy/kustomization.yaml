# Opt-in (WITH_DIZZY): the kind dizzy stack with its metrics on a volume. It needs the same staged dashboards.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../overlays/kind/dizzy
patches:
  # No Chaos Mesh annotation: what measures a fault must not be hit by it.
  - target: {kind: Namespace}
    patch: |
      - {op: add, path: /metadata/labels, value: {apiserver-proxy.networking.gardener.cloud/inject: disable}}
  - target: {kind: HelmRelease, name: dizzy-victoria-metrics}
    patch: |
      - {op: replace, path: /spec/values/server/persistentVolume, value: {enabled: true, size: 10Gi}}
      - {op: replace, path: /spec/values/server/service, value: {type: ClusterIP}}
