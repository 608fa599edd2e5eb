# The flavor and the image that the lab's servers boot with.
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Flavor
metadata: {name: hvo-smoke-test-flavor, namespace: openstack}
spec:
  cloudCredentialsRef: {secretName: k-orc-clouds-yaml, cloudName: admin}
  managementPolicy: managed
  resource: {id: "1", name: hvo-smoke-test, vcpus: 1, ram: 256, disk: 1, isPublic: true}
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Image
metadata: {name: hvo-cirros-kvm, namespace: openstack}
spec:
  cloudCredentialsRef: {secretName: k-orc-clouds-yaml, cloudName: admin}
  managementPolicy: managed
  resource:
    name: cirros-kvm
    visibility: public
    content:
      diskFormat: qcow2
      containerFormat: bare
      download:
        url: https://github.com/cirros-dev/cirros/releases/download/0.6.3/cirros-0.6.3-x86_64-disk.img
        hash: {algorithm: sha256, value: 7d6355852aeb6dbcd191bcda7cd74f1536cfe5cbf8a10495a7283a8396e4b75b}
