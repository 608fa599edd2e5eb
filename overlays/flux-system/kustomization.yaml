# First apply phase: everything that needs no CRD beyond Flux's own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespaces.yaml
  - fluxinstance.yaml
  - sources
  - releases
