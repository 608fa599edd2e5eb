# Opt-in (WITH_FRR_K8S): a BGP speaker on each node that is labelled for it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - release.yaml
