# The hypervisor operator, in openstack because valuesFrom reads Secrets only beside the release.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: openstack-hypervisor-operator, namespace: openstack}
spec:
  interval: 30m
  chartRef: {kind: OCIRepository, name: openstack-hypervisor-operator, namespace: flux-system}
  install: {crds: CreateReplace}
  upgrade: {crds: CreateReplace}
  valuesFrom:
    - kind: Secret
      name: controlplane-nova-hypervisor-operator-auth
      valuesKey: password
      targetPath: secret.servicePassword
    - kind: Secret
      name: controlplane-nova-hypervisor-operator-auth
      valuesKey: username
      targetPath: controllerManager.manager.env.osUsername
    - kind: Secret
      name: controlplane-nova-hypervisor-operator-auth
      valuesKey: user_domain_name
      targetPath: controllerManager.manager.env.osUserDomainName
    - kind: Secret
      name: controlplane-nova-hypervisor-operator-auth
      valuesKey: project_name
      targetPath: controllerManager.manager.env.osProjectName
    - kind: Secret
      name: controlplane-nova-hypervisor-operator-auth
      valuesKey: project_domain_name
      targetPath: controllerManager.manager.env.osProjectDomainName
    - kind: Secret
      name: controlplane-nova-hypervisor-operator-auth
      valuesKey: region_name
      targetPath: controllerManager.manager.env.osRegionName
  values:
    # With the release's name, the metrics Service's would be one character too long.
    fullnameOverride: hypervisor-operator
    controllerManager:
      manager:
        image: {repository: ghcr.io/c5c3/openstack-hypervisor-operator}
        env:
          # The Secret's auth_url is a loopback name, which leads a pod to itself.
          osAuthUrl: http://controlplane-keystone.openstack.svc:5000/v3
          certificateNamespace: hypervisor-system
          agentNamespaces: openstack
    serviceMonitor: {enabled: true}
    prometheusRules: {create: true}
    # These need Perses and kube-state-metrics, and the lab runs neither.
    dashboards: {create: false}
    customResourceMetrics: {create: false}
  postRenderers:
    - kustomize:
        patches:
          # The public endpoints are loopback names too. The image's tag moves with every build.
          - target: {kind: Deployment}
            patch: |
              apiVersion: apps/v1
              kind: Deployment
              metadata: {name: manager}
              spec:
                template:
                  spec:
                    containers:
                      - {name: manager, imagePullPolicy: Always, env: [{name: OS_INTERFACE, value: internal}]}
          # Otherwise onboarding waits for an HA service that the lab does not have.
          - target: {kind: Deployment}
            patch: |
              - {op: add, path: /spec/template/spec/containers/0/args/-, value: --default-high-availability=false}
          # The metrics endpoint wants a token, and the chart's scrape sends none.
          - target: {kind: ServiceMonitor}
            patch: |
              - op: add
                path: /spec/endpoints/0/bearerTokenFile
                value: /var/run/secrets/kubernetes.io/serviceaccount/token
          # The chart puts a "+" in this label, which the API server rejects. Keep it equal to the tag in sources.yaml.
          - target: {kind: PrometheusRule}
            patch: |
              - {op: replace, path: /metadata/labels/app.kubernetes.io~1version, value: 1.2.3_sha-a2baf3f}
