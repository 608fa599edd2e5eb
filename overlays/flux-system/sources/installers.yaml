# Operators that publish a kustomize base and no chart. Flux prefers the commit to the tag.
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: k-orc}
spec:
  url: https://github.com/k-orc/openstack-resource-controller
  # A commit of main: no release has the RoleAssignment and Region kinds.
  ref: {commit: bce09a051df31e12c415c1afd031e1fb3bb32208}
  # A full checkout fails to reset to the pin when main has gained a symlink since.
  sparseCheckout: [config]
  ignore: |
    /*
    !/config
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: rabbitmq-cluster-operator}
spec:
  url: https://github.com/rabbitmq/cluster-operator
  ref: {tag: v2.23.0, commit: 3ad2b0ec0b43dbeb4b57c1142fc5c813a5716033}
  ignore: |
    /*
    !/config
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: messaging-topology-operator}
spec:
  url: https://github.com/rabbitmq/messaging-topology-operator
  ref: {tag: v1.20.3, commit: 2d780409f494944b3a2786c6687cebddef5bfb33}
  ignore: |
    /*
    !/config
