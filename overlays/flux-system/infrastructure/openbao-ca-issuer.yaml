# The CA of OpenBao and its clients. A ClusterIssuer reads its Secret from cert-manager's namespace.
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: openbao-ca, namespace: cert-manager}
spec:
  isCA: true
  commonName: openbao-ca
  secretName: openbao-ca
  privateKey: {algorithm: ECDSA, size: 256}
  duration: 26280h
  renewBefore: 720h
  issuerRef: {group: cert-manager.io, kind: ClusterIssuer, name: selfsigned-cluster-issuer}
---
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata: {name: openbao-ca-issuer}
spec:
  ca: {secretName: openbao-ca}
