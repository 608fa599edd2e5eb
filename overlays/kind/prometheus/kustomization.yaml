# Opt-in (WITH_PROMETHEUS): Prometheus and Grafana.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - release.yaml
configMapGenerator:
  - name: keystone-operator-dashboard
    namespace: monitoring
    files: [keystone-operator.json]
    options:
      disableNameSuffixHash: true
      # Grafana's sidecar imports every ConfigMap that has the first label.
      labels: {grafana_dashboard: "1", app.kubernetes.io/part-of: kube-prometheus-stack}
