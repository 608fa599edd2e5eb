# A whole control plane on one kind node, for soaks. The scenario chaos-lab applies it in stages.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: openstack
labels:
  - pairs: {app.kubernetes.io/part-of: chaos-lab}
resources:
  - controlplane.yaml
  - network.yaml
  - fake-compute.yaml
  - seed.yaml
configMapGenerator:
  - name: controlplane-fake-compute
    files: [fake.conf]
    # Nova reads this beside its config files, and refuses to start on a known host under another identity.
    literals: [compute_id=6c616272-6967-4000-8000-000000000001]
  - name: chaos-lab-seed
    files: [seed.py]
