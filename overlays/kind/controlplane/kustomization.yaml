# The ControlPlane that WITH_CONTROLPLANE_CR applies.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - controlplane.yaml
