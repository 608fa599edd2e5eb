# Opt-in (WITH_CEPH), first half: Rook and its CRDs. cluster/ follows once they are served.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - release.yaml
  - csi-clientprofile-crd.yaml
