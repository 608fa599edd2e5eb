# Helm chart sources.
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: cert-manager}
spec: {url: "https://charts.jetstack.io"}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: mariadb-operator}
spec: {url: "https://mariadb-operator.github.io/mariadb-operator"}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: external-secrets}
spec: {url: "https://charts.external-secrets.io"}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: openbao}
spec: {url: "https://openbao.github.io/openbao-helm"}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: c5c3-charts}
spec: {type: oci, url: "oci://ghcr.io/c5c3/charts"}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: prometheus-community}
spec: {type: oci, url: "oci://ghcr.io/prometheus-community/charts"}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: garage-operator}
spec: {type: oci, url: "oci://ghcr.io/rajsinghtech/charts"}
---
# Unsigned, and its operator can read seal keys, so a digest decides what runs. The tag only names it.
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: openbao-operator}
spec:
  url: oci://ghcr.io/dc-tec/charts/openbao-operator
  ref:
    tag: "0.4.2"
    digest: sha256:54406de2e67e62df4119e61b38efd61a82b6bb2954b1f8ff7e7f90fd03249638
  layerSelector: {mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip, operation: copy}
