# Opt-in (WITH_PROMETHEUS): the kind Prometheus with a volume and a dashboard for the hypervisor operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../overlays/kind/prometheus
configMapGenerator:
  - name: hypervisor-operator-dashboard
    namespace: monitoring
    files: [hypervisor-operator.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1", app.kubernetes.io/part-of: kube-prometheus-stack}
patches:
  # ../base declares it with a label and an annotation, which a second apply would remove.
  - patch: |
      $patch: delete
      apiVersion: v1
      kind: Namespace
      metadata: {name: monitoring}
  - target: {kind: HelmRelease}
    patch: |
      kind: HelmRelease
      metadata: {name: kube-prometheus-stack}
      spec:
        values:
          # On a shoot these four jobs would find no pod.
          kubeEtcd: {enabled: false}
          kubeScheduler: {enabled: false}
          kubeControllerManager: {enabled: false}
          kubeProxy: {enabled: false}
          prometheus:
            prometheusSpec:
              retention: 7d
              retentionSize: 8GB
              # Load every PrometheusRule, the hypervisor operator's too.
              ruleSelectorNilUsesHelmValues: false
              resources:
                requests: {memory: 1Gi}
                limits: {memory: 2Gi}
              storageSpec:
                volumeClaimTemplate:
                  spec:
                    accessModes: [ReadWriteOnce]
                    resources: {requests: {storage: 10Gi}}
