# Where Flux fetches charts and installers from.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: flux-system
resources:
  - charts.yaml
  - installers.yaml
patches:
  - target: {group: source.toolkit.fluxcd.io}
    patch: |
      - {op: add, path: /spec/interval, value: 1h}
