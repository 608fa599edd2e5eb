# Signs the CA of each trust domain. The CAs are separate because a server admits every client of its own CA.
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata: {name: selfsigned-cluster-issuer}
spec:
  selfSigned: {}
