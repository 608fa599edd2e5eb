apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: openstack
resources:
  - agent
  - nova-stand-in.yaml
configMapGenerator:
  - name: controlplane-nova-metadata-stand-in
    files: [nova_stand_in.py]
