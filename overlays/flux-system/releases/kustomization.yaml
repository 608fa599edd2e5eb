# The operators. The files hold what differs between them; the patches add what they share.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - platform.yaml
  - openbao.yaml
  - cobaltcore.yaml
  - installers.yaml
patches:
  - target: {kind: HelmRelease}
    patch: |
      kind: HelmRelease
      metadata: {name: every-release}
      spec:
        interval: 30m
        install: {crds: CreateReplace, createNamespace: true}
        upgrade: {crds: CreateReplace, remediation: {retries: 3}}
  # The operator and its CRDs move together. The CobaltCore operators are built against this floor.
  - target: {kind: HelmRelease, name: "mariadb-operator(-crds)?"}
    patch: |
      - {op: add, path: /spec/chart/spec/version, value: ">=26.10.2 <27.0.0"}
  # Flux leaves a failed install failed unless it has retries.
  - target: {kind: HelmRelease, name: ".*-operator|prometheus-operator-crds|external-secrets"}
    patch: |
      kind: HelmRelease
      metadata: {name: retried-installs}
      spec:
        install: {remediation: {retries: 3}}
  # It crash-loops until K-ORC's CRDs exist, and a HelmRelease cannot depend on a Kustomization.
  - target: {kind: HelmRelease, name: c5c3-operator}
    patch: |
      - {op: replace, path: /spec/install/remediation/retries, value: 30}
  - target:
      kind: HelmRelease
      name: (keystone|horizon|glance|placement|barbican|ovn|neutron|cinder|nova|c5c3)-operator
    patch: |
      kind: HelmRelease
      metadata: {name: cobaltcore-operators}
      spec:
        chart:
          spec:
            sourceRef: {kind: HelmRepository, name: c5c3-charts, namespace: flux-system}
        values:
          replicas: 2
          leaderElection: {enabled: true}
          image: {tag: latest}
  - target: {group: kustomize.toolkit.fluxcd.io}
    patch: |
      kind: Kustomization
      metadata: {name: every-installer}
      spec: {interval: 30m, retryInterval: 2m, timeout: 5m, prune: true, wait: true}
