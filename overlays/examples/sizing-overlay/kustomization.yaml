# Example to copy: sizing and placement for the first apply phase. The figures are illustrations.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../flux-system
  - priorityclass.yaml
patches:
  # Charts take placement as values. Maps merge with the base's; lists replace them.
  - target: {kind: HelmRelease, name: keystone-operator|cert-manager}
    patch: |
      kind: HelmRelease
      metadata: {name: placement}
      spec:
        values:
          nodeSelector: {node.c5c3.io/role: platform}
          tolerations: [{key: node.c5c3.io/role, operator: Equal, value: platform, effect: NoSchedule}]
  # Older keystone-operator charts reject the placement keys, so the floor rises with them.
  - target: {kind: HelmRelease, name: keystone-operator}
    patch: |
      kind: HelmRelease
      metadata: {name: keystone-operator}
      spec:
        chart: {spec: {version: ">=0.11.0 <1.0.0"}}
        values:
          replicas: 1
          priorityClassName: cobaltcore-platform
          resources:
            requests: {cpu: 20m, memory: 96Mi}
            limits: {cpu: 500m, memory: 192Mi}
  - target: {kind: HelmRelease, name: cert-manager}
    patch: |
      kind: HelmRelease
      metadata: {name: cert-manager}
      spec:
        values:
          global: {priorityClassName: cobaltcore-platform}
          resources:
            requests: {cpu: 10m, memory: 64Mi}

  # Installers have no values: Flux patches the one Deployment that each renders.
  - target: {kind: Kustomization, name: k-orc}
    patch: |
      - op: add
        path: /spec/patches
        value:
          - target: {kind: Deployment}
            patch: |
              - op: add
                path: /spec/template/spec/containers/0/resources
                value: {requests: {cpu: 10m, memory: 64Mi}, limits: {memory: 128Mi}}
  # Appending keeps the lower requests that the base gives the RabbitMQ operator.
  - target: {kind: Kustomization, name: k-orc|rabbitmq-cluster-operator}
    patch: |
      - op: add
        path: /spec/patches/-
        value:
          target: {kind: Deployment}
          patch: |
            - {op: add, path: /spec/template/spec/priorityClassName, value: cobaltcore-platform}
            - {op: add, path: /spec/template/spec/nodeSelector, value: {node.c5c3.io/role: platform}}
            - op: add
              path: /spec/template/spec/tolerations
              value: [{key: node.c5c3.io/role, operator: Equal, value: platform, effect: NoSchedule}]

  # A Flux controller. It keeps its own priority class, which ranks higher.
  - target: {kind: FluxInstance}
    patch: |
      - op: add
        path: /spec/kustomize
        value:
          patches:
            - target: {kind: Deployment, name: helm-controller}
              patch: |
                - {op: add, path: /spec/template/spec/nodeSelector, value: {node.c5c3.io/role: platform}}
                - op: add
                  path: /spec/template/spec/tolerations
                  value: [{key: node.c5c3.io/role, operator: Equal, value: platform, effect: NoSchedule}]
                - op: add
                  path: /spec/template/spec/containers/0/resources
                  value: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 512Mi}}
