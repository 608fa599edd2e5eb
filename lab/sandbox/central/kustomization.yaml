apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: openstack
labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/name: ovncentral
      app.kubernetes.io/instance: controlplane-ovn
resources:
  - northbound.yaml
  - southbound.yaml
  - northd.yaml
configMapGenerator:
  - name: controlplane-ovn-central-scripts
    files: [database.sh]
