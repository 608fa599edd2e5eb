# Third-party operators and CRD charts.
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: cert-manager, namespace: cert-manager}
spec:
  chart:
    spec:
      chart: cert-manager
      version: ">=1.16.0 <2.0.0"
      sourceRef: {kind: HelmRepository, name: cert-manager, namespace: flux-system}
  values:
    crds: {enabled: true}
    prometheus: {enabled: false}
    # Holds Ready back until the webhook admits, so dependents do not spend their retries on it.
    startupapicheck: {enabled: true}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: prometheus-operator-crds, namespace: monitoring}
spec:
  chart:
    spec:
      chart: prometheus-operator-crds
      version: ">=17.0.0 <20.0.0"
      sourceRef: {kind: HelmRepository, name: prometheus-community, namespace: flux-system}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: mariadb-operator-crds, namespace: mariadb-system}
spec:
  chart:
    spec:
      chart: mariadb-operator-crds
      sourceRef: {kind: HelmRepository, name: mariadb-operator, namespace: flux-system}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: mariadb-operator, namespace: mariadb-system}
spec:
  dependsOn:
    - {name: cert-manager, namespace: cert-manager}
    - {name: mariadb-operator-crds, namespace: mariadb-system}
  chart:
    spec:
      chart: mariadb-operator
      sourceRef: {kind: HelmRepository, name: mariadb-operator, namespace: flux-system}
  values:
    metrics: {enabled: false}
    webhook: {enabled: true}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: external-secrets, namespace: external-secrets}
spec:
  dependsOn:
    - {name: cert-manager, namespace: cert-manager}
  chart:
    spec:
      chart: external-secrets
      version: ">=0.10.0 <3.0.0"
      sourceRef: {kind: HelmRepository, name: external-secrets, namespace: flux-system}
  install:
    remediation: {remediateLastFailure: true}
  values:
    installCRDs: true
    webhook: {port: 9443}
    certController: {enabled: true}
---
# Its controller always watches ServiceMonitors, hence the Prometheus CRDs.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: memcached-operator, namespace: memcached-system}
spec:
  dependsOn:
    - {name: cert-manager, namespace: cert-manager}
    - {name: prometheus-operator-crds, namespace: monitoring}
  chart:
    spec:
      chart: memcached-operator
      version: ">=0.1.0 <1.0.0"
      sourceRef: {kind: HelmRepository, name: c5c3-charts, namespace: flux-system}
  values:
    metrics: {enabled: true}
    webhook: {enabled: true}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: garage-operator, namespace: garage-system}
spec:
  dependsOn:
    - {name: cert-manager, namespace: cert-manager}
  chart:
    spec:
      chart: garage-operator
      version: ">=0.6.26 <1.0.0"
      sourceRef: {kind: HelmRepository, name: garage-operator, namespace: flux-system}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: openbao-operator, namespace: openbao-operator-system}
spec:
  dependsOn:
    - {name: cert-manager, namespace: cert-manager}
  chartRef: {kind: OCIRepository, name: openbao-operator, namespace: flux-system}
  values:
    tenancy:
      mode: multi
      # The chart's default would label openstack "restricted", which rejects the service pods.
      namespacePodSecurityLabels: {mode: external}
