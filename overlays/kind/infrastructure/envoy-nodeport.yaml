# Serves the Gateway on the NodePort that kind-config.yaml publishes. A LoadBalancer would stay pending.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyProxy
metadata: {name: envoy-nodeport, namespace: envoy-gateway-system}
spec:
  provider:
    type: Kubernetes
    kubernetes:
      envoyService:
        type: NodePort
        patch:
          type: StrategicMerge
          value: {spec: {ports: [{port: 443, nodePort: 31443}]}}
