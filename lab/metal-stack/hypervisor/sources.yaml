# The charts of the hypervisor operator and the node agent. Each chart's appVersion is its image's tag.
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: openstack-hypervisor-operator, namespace: flux-system}
spec:
  interval: 1h
  url: oci://ghcr.io/cobaltcore-dev/charts/openstack-hypervisor-operator
  ref:
    tag: 1.2.3_sha-a2baf3f
    digest: sha256:a2442e53f92dc13bc5ab29ece620766388bb72624de8e922aa660b8e82ff360f
  layerSelector: {mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip, operation: copy}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: kvm-node-agent, namespace: flux-system}
spec:
  interval: 1h
  url: oci://ghcr.io/cobaltcore-dev/charts/kvm-node-agent
  ref:
    tag: 0.2.0_sha-1e4e4b8
    digest: sha256:e9f33187ebb037a1a615e271b4d9bef04bd439182fa5461021ed414d4c70f10f
  layerSelector: {mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip, operation: copy}
