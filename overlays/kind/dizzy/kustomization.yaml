# Opt-in (WITH_DIZZY): where dizzy's metrics go. It builds only once dashboards/ is staged from a dizzy release.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - victoria-metrics.yaml
  - grafana.yaml
configMapGenerator:
  - name: grafana-dashboards
    namespace: dizzy
    files: [dashboards/overview.json, dashboards/api-operations.json, dashboards/time-to-ready.json]
    # The Grafana release names it in a value, which kustomize does not rewrite.
    options: {disableNameSuffixHash: true}
