# Opt-in (WITH_MESSAGING): a broker for services that run without a ControlPlane.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - shared-rabbitmq.yaml
