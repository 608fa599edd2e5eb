# Example to copy: sizing and placement for the second apply phase.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../flux-system/infrastructure
patches:
  - target: {kind: MariaDB}
    patch: |
      kind: MariaDB
      metadata: {name: openstack-db}
      spec:
        priorityClassName: cobaltcore-platform
        nodeSelector: {node.c5c3.io/role: platform}
        tolerations: [{key: node.c5c3.io/role, operator: Equal, value: platform, effect: NoSchedule}]
        resources:
          requests: {cpu: 500m, memory: 2Gi}
          limits: {memory: 2Gi}
  # Memcached has no placement fields. Its webhook wants a limit of maxMemoryMB plus 32Mi: 96Mi by default.
  - target: {kind: Memcached}
    patch: |
      kind: Memcached
      metadata: {name: openstack-memcached}
      spec:
        resources:
          requests: {cpu: 100m, memory: 128Mi}
          limits: {memory: 128Mi}
