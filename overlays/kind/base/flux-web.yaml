# The flux-operator's web console. It has no login, so reach it only through a port-forward.
apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSet
metadata: {name: flux-web, namespace: flux-system}
spec:
  inputs:
    # The minor version of the flux-operator that the deploy installs.
    - version: "0.61.x"
  resources:
    - apiVersion: source.toolkit.fluxcd.io/v1
      kind: OCIRepository
      metadata: {name: flux-web, namespace: flux-system}
      spec:
        interval: 30m
        url: oci://ghcr.io/controlplaneio-fluxcd/charts/flux-operator
        ref:
          semver: << inputs.version | quote >>
        layerSelector: {mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip, operation: copy}
    - apiVersion: helm.toolkit.fluxcd.io/v2
      kind: HelmRelease
      metadata: {name: flux-web, namespace: flux-system}
      spec:
        interval: 30m
        releaseName: flux-web
        serviceAccountName: flux-operator
        chartRef: {kind: OCIRepository, name: flux-web}
        # The operator and its CRDs are installed already.
        values: {web: {serverOnly: true}, installCRDs: false, fullnameOverride: flux-web}
