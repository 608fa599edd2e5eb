# Grafana with dizzy's dashboards, open to anonymous viewers through the Gateway.
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: grafana, namespace: flux-system}
spec: {interval: 1h, url: "https://grafana.github.io/helm-charts"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: dizzy-grafana, namespace: dizzy}
spec:
  interval: 30m
  chart:
    spec:
      chart: grafana
      version: ">=10.0.0 <11.0.0"
      sourceRef: {kind: HelmRepository, name: grafana, namespace: flux-system}
  install: {createNamespace: true, remediation: {retries: 3}}
  upgrade: {remediation: {retries: 3}}
  values:
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 256Mi}
    grafana.ini:
      auth: {disable_login_form: true}
      auth.anonymous: {enabled: true, org_role: Viewer}
      analytics: {reporting_enabled: false}
      dashboards: {default_home_dashboard_path: /var/lib/grafana/dashboards/dizzy/overview.json}
    datasources:
      datasources.yaml:
        apiVersion: 1
        datasources:
          - name: VictoriaMetrics
            uid: victoriametrics
            type: prometheus
            url: http://dizzy-victoria-metrics-server.dizzy.svc:8428
            access: proxy
            isDefault: true
            jsonData: {timeInterval: 15s}
    dashboardsConfigMaps: {dizzy: grafana-dashboards}
    dashboardProviders:
      dashboardproviders.yaml:
        apiVersion: 1
        providers:
          - {name: dizzy, type: file, folder: "", disableDeletion: false, options: {path: /var/lib/grafana/dashboards/dizzy}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: dizzy-grafana, namespace: dizzy}
spec:
  parentRefs: [{name: openstack-gw, namespace: openstack, sectionName: https-dizzy}]
  hostnames: [dizzy.127-0-0-1.nip.io]
  rules:
    - backendRefs: [{name: dizzy-grafana, port: 80}]
