# One listener for every host name.
resources: [../base-on-loopback]
patches:
  - target: {kind: GatewayClass}
    patch: |
      - {op: replace, path: /spec/parametersRef/name, value: envoy-public}
  - target: {kind: Gateway}
    patch: |
      - op: replace
        path: /spec/listeners
        value:
          - name: https
            hostname: "*.nip.io"
            port: 443
            protocol: HTTPS
            tls: {mode: Terminate, certificateRefs: [{kind: Secret, name: openstack-gw-tls}]}
            allowedRoutes: {namespaces: {from: All}}
