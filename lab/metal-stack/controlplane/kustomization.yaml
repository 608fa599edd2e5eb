# The lab's OpenStack, applied after a deploy with WITH_CONTROLPLANE and WITH_CEPH.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ovncentral.yaml
  - controlplane-lab.yaml
