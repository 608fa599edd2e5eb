# kube-prometheus-stack, small enough for one node.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: kube-prometheus-stack, namespace: monitoring}
spec:
  interval: 30m
  dependsOn:
    - {name: cert-manager, namespace: cert-manager}
  chart:
    spec:
      chart: kube-prometheus-stack
      version: ">=65.0.0 <70.0.0"
      sourceRef: {kind: HelmRepository, name: prometheus-community, namespace: flux-system}
  install: {crds: CreateReplace, createNamespace: true, remediation: {retries: 3}}
  upgrade: {crds: CreateReplace, remediation: {retries: 3}}
  values:
    # The release prometheus-operator-crds owns them.
    crds: {enabled: false}
    alertmanager: {enabled: false}
    nodeExporter: {enabled: false}
    kubeStateMetrics: {enabled: false}
    grafana:
      resources:
        requests: {cpu: 50m, memory: 128Mi}
        limits: {memory: 256Mi}
    prometheus:
      prometheusSpec:
        retention: 6h
        # Scrape every ServiceMonitor of the cluster, whatever its labels.
        serviceMonitorSelectorNilUsesHelmValues: false
        serviceMonitorSelector: {}
        serviceMonitorNamespaceSelector: {}
        resources:
          requests: {cpu: 100m, memory: 256Mi}
          limits: {memory: 512Mi}
