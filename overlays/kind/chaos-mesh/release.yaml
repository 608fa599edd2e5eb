# Chaos Mesh for containerd nodes, without its dashboard.
---
apiVersion: v1
kind: Namespace
metadata:
  name: chaos-mesh
  # chaos-daemon enters the namespaces of other pods.
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: chaos-mesh, namespace: flux-system}
spec: {interval: 1h, url: "https://charts.chaos-mesh.org"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: chaos-mesh, namespace: chaos-mesh}
spec:
  interval: 30m
  dependsOn:
    - {name: cert-manager, namespace: cert-manager}
  chart:
    spec:
      chart: chaos-mesh
      version: ">=2.6.0 <3.0.0"
      sourceRef: {kind: HelmRepository, name: chaos-mesh, namespace: flux-system}
  install: {crds: CreateReplace, createNamespace: true, remediation: {retries: 3}}
  upgrade: {crds: CreateReplace, remediation: {retries: 3}}
  values:
    dashboard: {create: false}
    controllerManager:
      resources:
        requests: {cpu: 25m, memory: 64Mi}
        limits: {memory: 128Mi}
    chaosDaemon:
      runtime: containerd
      socketPath: /run/containerd/containerd.sock
      resources:
        requests: {cpu: 25m, memory: 64Mi}
        limits: {memory: 128Mi}
