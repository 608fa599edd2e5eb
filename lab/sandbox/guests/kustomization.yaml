apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: openstack
labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/name: labrig-guest
      app.kubernetes.io/instance: lab
resources:
  - guests.yaml
configMapGenerator:
  - name: lab-guest-scripts
    files: [guest.sh, main.sh, northbound.sh, probe.py]
