# The lab's own, on an image that the sandbox has. The sysctl belongs to each node's network namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../../../lab/metal-stack/migration-ports
components:
  - ../local-reservation
