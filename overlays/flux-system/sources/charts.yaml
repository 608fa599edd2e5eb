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
# Its operator can read seal keys, so a digest decides what runs. The tag only names it.
# Chart 0.7.0 renames the API group, which these manifests and the CobaltCore operators use.
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: openbao-operator}
spec:
  url: oci://ghcr.io/kubebao/charts/openbao-operator
  ref:
    tag: "0.5.3"
    digest: sha256:3da12c3dd3f8083ab56888ad84de3224dff859400a7716c22db7bb3e24599ff6
  layerSelector: {mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip, operation: copy}
