# What must exist in OpenStack before ../hypervisor is applied, as K-ORC objects.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - identity.yaml
  - boot.yaml
