# metrics-server, in kube-system for its priority class.
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: metrics-server, namespace: flux-system}
spec: {interval: 1h, url: "https://kubernetes-sigs.github.io/metrics-server/"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: metrics-server, namespace: kube-system}
spec:
  interval: 30m
  chart:
    spec:
      chart: metrics-server
      version: ">=3.12.0 <4.0.0"
      sourceRef: {kind: HelmRepository, name: metrics-server, namespace: flux-system}
  install: {remediation: {retries: 3}}
  upgrade: {remediation: {retries: 3}}
  values:
    # kind's kubelets sign their own certificates. Do not carry this to another cluster.
    args: [--kubelet-insecure-tls]
