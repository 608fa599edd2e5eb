# Opt-in (WITH_CHAOS_MESH): fault injection.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - release.yaml
