# Client certificates for OpenBao's listener: one for its own pods, one for External Secrets.
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: openbao-client-tls, namespace: shared-services}
spec:
  secretName: openbao-client-tls
  commonName: openbao-client.shared-services.svc
  dnsNames: [openbao-client.shared-services.svc]
  usages: [client auth]
  duration: 8760h
  renewBefore: 720h
  issuerRef: {kind: ClusterIssuer, name: openbao-ca-issuer}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: eso-openbao-client-tls, namespace: shared-services}
spec:
  secretName: eso-openbao-client-tls
  commonName: eso-openbao-client.shared-services.svc
  dnsNames: [eso-openbao-client.shared-services.svc]
  usages: [client auth]
  duration: 8760h
  renewBefore: 720h
  issuerRef: {kind: ClusterIssuer, name: openbao-ca-issuer}
