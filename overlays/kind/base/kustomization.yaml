# The first apply phase, cut down to one node, with a Gateway and two web consoles.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../flux-system
  - envoy-gateway.yaml
  - openstack-gateway.yaml
  - headlamp.yaml
  - flux-web.yaml
patches:
  - path: openbao-standalone.yaml
  - target: {kind: HelmRelease, name: memcached-operator}
    patch: |
      - {op: replace, path: /spec/values/webhook/enabled, value: false}
  # Suspended, so that a developer can install a local build under the same name. A ControlPlane deploy resumes them.
  - target:
      kind: HelmRelease
      name: (keystone|horizon|glance|placement|barbican|ovn|neutron|cinder|nova)-operator
    patch: |
      - {op: add, path: /spec/suspend, value: true}
      - {op: replace, path: /spec/values/replicas, value: 1}
  - target: {kind: Kustomization, name: k-orc}
    patch: |
      - {op: add, path: /spec/suspend, value: true}
  # The node's CPU is spent by requests, and Flux asks for 100m a controller.
  - target: {kind: FluxInstance}
    patch: |
      - op: add
        path: /spec/kustomize
        value:
          patches:
            - target: {kind: Deployment, name: (source|kustomize|helm|notification)-controller}
              patch: |
                - {op: add, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 25m}
