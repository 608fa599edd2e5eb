# The VerticalPodAutoscaler's CRDs and recommender. Nothing here resizes or evicts a pod.
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: autoscaler, namespace: flux-system}
spec: {interval: 1h, url: "https://kubernetes.github.io/autoscaler"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: vertical-pod-autoscaler, namespace: kube-system}
spec:
  interval: 30m
  dependsOn:
    - {name: metrics-server, namespace: kube-system}
  chart:
    spec:
      chart: vertical-pod-autoscaler
      version: ">=0.13.0 <0.14.0"
      sourceRef: {kind: HelmRepository, name: autoscaler, namespace: flux-system}
  install: {remediation: {retries: 3}}
  upgrade: {remediation: {retries: 3}}
  values:
    crds: {enabled: true}
    admissionController: {enabled: false}
    updater: {enabled: false}
    recommender:
      replicas: 1
      # With the default floors, a small container reports the floor and not its use.
      extraArgs:
        - --pod-recommendation-min-cpu-millicores=1
        - --pod-recommendation-min-memory-mb=1
      resources:
        requests: {cpu: 50m, memory: 256Mi}
        limits: {memory: 512Mi}
