# The Flux controllers. There is no spec.sync: manifests are applied to the cluster, not pulled from Git.
apiVersion: fluxcd.controlplane.io/v1
kind: FluxInstance
metadata: {name: flux, namespace: flux-system}
spec:
  distribution: {version: "2.x", registry: ghcr.io/fluxcd}
  components: [source-controller, kustomize-controller, helm-controller, notification-controller]
  cluster: {type: kubernetes, size: small, multitenant: false, networkPolicy: false}
