apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: openstack
resources:
  - agent.yaml
  - nova-service.yaml
configMapGenerator:
  - name: lab-metadata-agent-config
    files: [neutron_ovn_metadata_agent.ini]
    options:
      immutable: true
      labels:
        app.kubernetes.io/name: neutronmetadataagent
        app.kubernetes.io/instance: lab-metadata-agent
  - name: lab-metadata-agent-scripts
    files: [haproxy.sh, wait-for-chassis.sh]
