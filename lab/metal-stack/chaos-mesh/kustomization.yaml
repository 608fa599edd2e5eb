# Opt-in (WITH_CHAOS_MESH): the kind Chaos Mesh, kept away from the platform's namespaces.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../overlays/kind/chaos-mesh
  - modules-daemonset.yaml
components:
  - ../components/module-loader
  - ../components/libvirt-image
patches:
  - target: {kind: Namespace}
    patch: |
      - {op: add, path: /metadata/labels/apiserver-proxy.networking.gardener.cloud~1inject, value: disable}
  # An experiment then selects pods only where the namespace has chaos-mesh.org/inject: enabled.
  - target: {kind: HelmRelease}
    patch: |
      - {op: add, path: /spec/values/controllerManager/enableFilterNamespace, value: true}
