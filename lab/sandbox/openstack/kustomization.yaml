# What OPENSTACK=true deploys in place of ../metadata and ../guests.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: openstack
resources:
  - ../metadata/agent
  - ../guests
  - mariadb.yaml
  - rabbitmq.yaml
  - keystone.yaml
  - neutron.yaml
  - placement.yaml
  - glance.yaml
  - nova-api.yaml
  - nova-workers.yaml
  - jobs.yaml
patches:
  - path: patches/api.yaml
    target: {kind: Deployment, labelSelector: "app.kubernetes.io/component in (api, metadata)"}
  - path: patches/neutron.yaml
    target: {kind: Deployment, labelSelector: app.kubernetes.io/name=neutron}
  - path: patches/guests.yaml
  - path: patches/agent.yaml
configMapGenerator:
  - name: controlplane-scripts
    files: [scripts/mariadb.sh, scripts/rabbitmq.sh, scripts/cloud.py, scripts/catalog.py, scripts/fixtures.py]
  - name: lab-guest-scripts
    namespace: openstack
    behavior: merge
    files: [scripts/cloud.py, scripts/servers.py]
  - name: controlplane-keystone-config
    files: [config/keystone.conf, config/uwsgi.ini]
  - name: controlplane-neutron-config
    files: [config/neutron.conf, config/neutron_api.py, config/uwsgi.ini]
    options: {immutable: true}
  - name: controlplane-placement-config
    files: [config/placement.conf, config/uwsgi.ini]
  - name: controlplane-glance-config
    files: [config/glance-api.conf, config/uwsgi.ini]
  - name: controlplane-nova-config
    files: [config/nova.conf, config/uwsgi.ini]
