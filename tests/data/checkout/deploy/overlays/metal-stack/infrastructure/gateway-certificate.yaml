apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: openstack-gw-tls, namespace: openstack}
spec:
  commonName: "*.PUBLIC_SUFFIX"
  dnsNames: ["*.PUBLIC_SUFFIX"]
  usages: [server auth]
  secretName: openstack-gw-tls
  issuerRef: {kind: ClusterIssuer, name: lab-ca-issuer}
