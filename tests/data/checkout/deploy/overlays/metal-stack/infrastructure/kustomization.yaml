resources: [../infrastructure-on-loopback, public.yaml]
patches:
  - target: {kind: "Certificate|EnvoyProxy", name: ".*-nip-io-tls|envoy-nodeport"}
    patch: "{$patch: delete, kind: Any, metadata: {name: any}}"
