# Operators that Flux builds from upstream's kustomize base.
# The RabbitMQ bases need cert-manager, which a Kustomization cannot depend on: they retry until it is there.
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: k-orc, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: k-orc, namespace: flux-system}
  path: ./config/default
  images:
    # A build of the source's commit. The registry keeps one for 28 days: see "The K-ORC pin" in docs/cobaltcore/overlays.md.
    - name: controller
      newName: quay.io/orc/openstack-resource-controller
      newTag: branch-main
      digest: sha256:bf8553c502998e6051d3d6b7e3b23e7b69ad7d68d0355e40d50c446087bded07
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: rabbitmq-cluster-operator, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: rabbitmq-cluster-operator, namespace: flux-system}
  path: ./config/installation
  images:
    - name: ghcr.io/rabbitmq/cluster-operator
      newTag: "2.22.5"
      digest: sha256:2727b84b835ada97247bbb65ebfa6998168b4e8ee11b0e6cece56ac2c9c4f0fb
  patches:
    # Upstream's requests do not fit a 16Gi node beside the rest. Its limits stay.
    - target: {kind: Deployment}
      patch: |
        - {op: add, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 100m}
        - {op: add, path: /spec/template/spec/containers/0/resources/requests/memory, value: 128Mi}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: messaging-topology-operator, namespace: flux-system}
spec:
  dependsOn:
    - name: rabbitmq-cluster-operator
  sourceRef: {kind: GitRepository, name: messaging-topology-operator, namespace: flux-system}
  path: ./config/installation
  images:
    - name: ghcr.io/rabbitmq/messaging-topology-operator
      newTag: "1.20.3"
      digest: sha256:f377d3c3e2215a8dfb8a7a5ab953ef7f180f295c401e5d2c2060f3b0748fefd6
  patches:
    - target: {kind: Deployment}
      patch: |
        - {op: add, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 50m}
        - {op: add, path: /spec/template/spec/containers/0/resources/requests/memory, value: 64Mi}
