apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - {name: docker.io/library/debian, newName: localhost/labrig/tools, newTag: "1"}
