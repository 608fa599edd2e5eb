# frr-k8s. Its pods are privileged and on the node's network, so the chart and both images are pinned.
---
apiVersion: v1
kind: Namespace
metadata:
  name: frr-k8s-system
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: frr-k8s, namespace: flux-system}
spec: {interval: 1h, url: "https://metallb.github.io/frr-k8s"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: frr-k8s, namespace: frr-k8s-system}
spec:
  interval: 30m
  chart:
    spec:
      chart: frr-k8s
      version: 0.0.27
      sourceRef: {kind: HelmRepository, name: frr-k8s, namespace: flux-system}
  install: {remediation: {retries: 3}}
  upgrade: {remediation: {retries: 3}}
  values:
    frrk8s:
      # Never label a node whose host runs FRR itself.
      nodeSelector: {openstack.c5c3.io/frr-k8s: "true"}
      image:
        repository: quay.io/metallb/frr-k8s
        tag: v0.0.27@sha256:de862b74a3a314eb76c8fb4cabc9d2c55cca51002cd022704c32df717f9366b7
      frr:
        image:
          repository: quay.io/frrouting/frr
          tag: 10.6.2@sha256:89e5e1ec8b17c5dffaf57dbac58a29ebeb3731a84e5bc09dad1662adff2ba7f5
