# What the CobaltCore operators run on a hypervisor: the OVN chassis, the metadata agent and nova-compute.
---
apiVersion: ovn.openstack.c5c3.io/v1alpha1
kind: OVNChassis
metadata: {name: lab-chassis, namespace: openstack}
spec:
  centralRef: {name: controlplane-ovn}
  nodeSelector: {openstack.c5c3.io/chassis: "true"}
---
apiVersion: neutron.openstack.c5c3.io/v1alpha1
kind: NeutronMetadataAgent
metadata: {name: lab-metadata-agent, namespace: openstack}
spec:
  chassisRef: {name: lab-chassis}
  openStackRelease: "2026.1"
  image: {repository: ghcr.io/c5c3/neutron, tag: "2026.1"}
  novaMetadata:
    protocol: http
    host: controlplane-nova-metadata.openstack.svc
    port: 8775
    sharedSecretRef: {name: controlplane-nova-metadata-secret}
---
apiVersion: nova.openstack.c5c3.io/v1alpha1
kind: NovaCompute
metadata: {name: lab, namespace: openstack}
spec:
  novaRef: {name: controlplane-nova}
  nodeSelector: {openstack.c5c3.io/nova-compute-pool: lab}
  libvirt:
    virtType: kvm
    imagesType: qcow2
    # Nova refused every live migration with host-passthrough and host-model. Name a model that all workers can run.
    cpuMode: custom
    cpuModels: [Skylake-Server-IBRS]
