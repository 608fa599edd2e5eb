# Opt-in (WITH_METRICS_SERVER): the resource metrics API.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - release.yaml
