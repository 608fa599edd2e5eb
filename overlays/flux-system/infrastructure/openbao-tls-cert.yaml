# The management OpenBao's server certificate. The loopback addresses serve the in-pod CLI and tunnels.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: openbao-tls, namespace: shared-services}
spec:
  secretName: openbao-tls
  dnsNames:
    - openbao-0.openbao-internal
    - openbao-1.openbao-internal
    - openbao-2.openbao-internal
    - openbao.shared-services.svc
  ipAddresses: ["127.0.0.1", "::1"]
  duration: 8760h
  renewBefore: 720h
  issuerRef: {kind: ClusterIssuer, name: openbao-ca-issuer}
