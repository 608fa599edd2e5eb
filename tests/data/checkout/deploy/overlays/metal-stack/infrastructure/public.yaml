apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyProxy
metadata: {name: envoy-public, namespace: envoy-gateway-system}
spec:
  provider:
    type: Kubernetes
    kubernetes:
      envoyService: {type: LoadBalancer, externalTrafficPolicy: Cluster}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: lab-ca, namespace: cert-manager}
spec:
  isCA: true
  commonName: test lab
  secretName: lab-ca
  issuerRef: {kind: ClusterIssuer, name: selfsigned-cluster-issuer}
---
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata: {name: lab-ca-issuer}
spec: {ca: {secretName: lab-ca}}
