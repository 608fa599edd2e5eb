apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: openstack
labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/name: ovnchassis
      app.kubernetes.io/instance: lab-chassis
resources:
  - ovs.yaml
  - ovn-controller.yaml
configMapGenerator:
  - name: lab-chassis-chassis-scripts
    files: [apply-node.sh, daemon.sh, host-prepare.sh]
