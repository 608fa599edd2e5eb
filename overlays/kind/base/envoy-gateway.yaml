# The controller behind the Gateway.
---
apiVersion: v1
kind: Namespace
metadata: {name: envoy-gateway-system}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: envoy-gateway-charts, namespace: flux-system}
spec: {interval: 1h, type: oci, url: "oci://docker.io/envoyproxy"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: envoy-gateway, namespace: envoy-gateway-system}
spec:
  interval: 30m
  chart:
    spec:
      chart: gateway-helm
      # The deploy installs the CRDs of the floor's release, so the range ends with that minor version.
      version: ">=1.9.3 <1.10.0"
      sourceRef: {kind: HelmRepository, name: envoy-gateway-charts, namespace: flux-system}
  install: {remediation: {retries: 3}}
  upgrade: {remediation: {retries: 3}}
  values:
    # The deploy installs the CRDs. The chart's are of the experimental channel, which the standard bundle refuses.
    crds: {enabled: false}
    config: {envoyGateway: {logging: {level: {default: info}}}}
