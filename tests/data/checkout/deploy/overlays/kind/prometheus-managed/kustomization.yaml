resources: [../../../bases/prometheus]
patches:
  - patch: "{$patch: delete, apiVersion: v1, kind: Namespace, metadata: {name: monitoring}}"
