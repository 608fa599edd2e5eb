# The Rook operator, at one exact version because it runs privileged pods.
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: rook-release, namespace: flux-system}
spec: {interval: 1h, url: "https://charts.rook.io/release"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: rook-ceph, namespace: rook-ceph}
spec:
  interval: 30m
  chart:
    spec:
      chart: rook-ceph
      version: "v1.21.0"
      sourceRef: {kind: HelmRepository, name: rook-release, namespace: flux-system}
  install: {crds: CreateReplace, remediation: {retries: 3}}
  upgrade: {crds: CreateReplace, remediation: {retries: 3}}
  values:
    # Cinder and QEMU speak to Ceph themselves; nothing mounts it through CSI.
    csi: {installCsiOperator: false, createCsiOperatorResources: false}
    enableDiscoveryDaemon: false
    monitoring: {enabled: false}
