# Opt-in (WITH_VPA): sizing recommendations. It needs ../metrics-server.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - release.yaml
