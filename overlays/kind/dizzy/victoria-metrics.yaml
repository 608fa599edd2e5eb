# VictoriaMetrics, which takes dizzy's OTLP export on the NodePort that kind-config.yaml publishes.
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: victoria-metrics, namespace: flux-system}
spec: {interval: 1h, url: "https://victoriametrics.github.io/helm-charts"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: dizzy-victoria-metrics, namespace: dizzy}
spec:
  interval: 30m
  chart:
    spec:
      chart: victoria-metrics-single
      version: ">=0.43.0 <0.44.0"
      sourceRef: {kind: HelmRepository, name: victoria-metrics, namespace: flux-system}
  install: {createNamespace: true, remediation: {retries: 3}}
  upgrade: {remediation: {retries: 3}}
  values:
    fullnameOverride: dizzy-victoria-metrics
    server:
      replicaCount: 1
      retentionPeriod: 30d
      persistentVolume: {enabled: false}
      service: {type: NodePort, nodePort: 30428}
      # The dashboards query Prometheus-style names, and resource attributes as labels.
      extraArgs:
        opentelemetry.usePrometheusNaming: "true"
        opentelemetry.promoteAllResourceAttributes: "true"
