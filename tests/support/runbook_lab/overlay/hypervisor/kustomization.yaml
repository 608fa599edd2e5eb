# The lab's own, with the stand-in libvirtd in a pod that touches nothing of the machine's.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../../../lab/metal-stack/hypervisor
components:
  - ../local-reservation
patches:
  - path: libvirt.yaml
    target: {kind: DaemonSet, name: libvirt}
