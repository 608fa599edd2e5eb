# csi-driver-nfs, at one exact version because it runs privileged on every node.
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: csi-driver-nfs, namespace: flux-system}
spec: {interval: 1h, url: "https://raw.githubusercontent.com/kubernetes-csi/csi-driver-nfs/master/charts"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: csi-driver-nfs, namespace: kube-system}
spec:
  interval: 30m
  chart:
    spec:
      chart: csi-driver-nfs
      version: "4.13.4"
      sourceRef: {kind: HelmRepository, name: csi-driver-nfs, namespace: flux-system}
  install: {remediation: {retries: 3}}
  upgrade: {remediation: {retries: 3}}
  values:
    # Nothing here installs the snapshot CRDs.
    controller: {enableSnapshotter: false}
    # Cinder mounts its shares as inline volumes, so it needs that mode and no class.
    feature: {enableInlineVolume: true}
    storageClass: {create: false}
