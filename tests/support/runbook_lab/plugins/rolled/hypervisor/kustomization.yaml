# The overlay with a new libvirt image, for which the stand-in has a variable.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../overlay/hypervisor
patches:
  - target: {kind: DaemonSet, name: libvirt}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/env/-, value: {name: ROLLED, value: "true"}}
