# What REPLICATED=true adds.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: openstack
resources:
  - members.yaml
  - gateway.yaml
configMapGenerator:
  - name: controlplane-metadata-gateway
    files: [haproxy.cfg]
