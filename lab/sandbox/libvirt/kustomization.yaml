# What LIBVIRT=true deploys: ../openstack, with hypervisors that run their servers.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: openstack
resources:
  - ../openstack
  - libvirt.yaml
  - nova-compute.yaml
patches:
  - target: {kind: Job, name: controlplane-fixtures}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/image, value: "localhost/labrig/hypervisor:1"}
configMapGenerator:
  - name: lab-hypervisor
    files: [libvirtd.sh, libvirtd.conf, qemu.conf, nova-compute.conf]
