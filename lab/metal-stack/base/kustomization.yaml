# The kind base on a Gardener shoot.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../overlays/kind/base
patches:
  # The label stops Gardener from giving pods the API server by name, which the stack's NetworkPolicies cannot admit.
  # The annotation puts a namespace in Chaos Mesh's scope.
  - target: {kind: Namespace}
    patch: |
      kind: Namespace
      metadata:
        name: every-namespace
        labels: {apiserver-proxy.networking.gardener.cloud/inject: disable}
        annotations: {chaos-mesh.org/inject: enabled}
  # Every volume of the lab binds to the cluster's default class.
  - target: {kind: HelmRelease, name: openbao}
    patch: |
      - {op: remove, path: /spec/values/server/dataStorage/storageClass}
