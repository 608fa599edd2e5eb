# Makes every labelled node a KVM hypervisor. Runs as root on those nodes, and writes to their systemd.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../migration-ports
  - libvirt-ca.yaml
  - libvirt-daemonset.yaml
  - compute.yaml
  - sources.yaml
  - hvo-release.yaml
  - kna-release.yaml
components:
  - ../components/libvirt-image
configMapGenerator:
  - name: libvirt-lab
    namespace: openstack
    files: [host-prepare.sh, libvirtd.sh, ceph-secret.sh, libvirtd.conf, qemu.conf]
    options: {disableNameSuffixHash: true}
