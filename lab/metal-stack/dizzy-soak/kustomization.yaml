# What a dizzy soak needs before it starts. job.yaml and scenario.yaml are templates for that start.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - identity.yaml
  - rbac.yaml
  - reports-pvc.yaml
