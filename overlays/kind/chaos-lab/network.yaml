# OVN's databases, and the chassis and metadata agent of the one node. The small requests let the plane fit that node.
---
apiVersion: ovn.openstack.c5c3.io/v1alpha1
kind: OVNCentral
metadata: {name: controlplane-ovn}
spec:
  tls: {issuerRef: {name: openstack-ovn-ca-issuer}}
  northbound: &small {replicas: 1, resources: {requests: {cpu: 50m}}}
  southbound: *small
  northd: {deployment: *small}
  backup: {suspend: true}
---
apiVersion: ovn.openstack.c5c3.io/v1alpha1
kind: OVNChassis
metadata: {name: controlplane-chassis}
spec:
  centralRef: {name: controlplane-ovn}
  nodeSelector: {openstack.c5c3.io/chassis: "true"}
---
apiVersion: neutron.openstack.c5c3.io/v1alpha1
kind: NeutronMetadataAgent
metadata: {name: controlplane-agent}
spec:
  chassisRef: {name: controlplane-chassis}
  openStackRelease: "2026.1"
  image: {repository: ghcr.io/c5c3/neutron, tag: "2026.1"}
  novaMetadata:
    protocol: http
    host: controlplane-nova-metadata.openstack.svc
    port: 8775
    sharedSecretRef: {name: controlplane-nova-metadata-secret}
