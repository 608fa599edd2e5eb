# One node, with two NodePorts published on the host's loopback: the Gateway, and dizzy's VictoriaMetrics.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes:
  - role: control-plane
    extraPortMappings:
      - {listenAddress: "127.0.0.1", hostPort: 443, containerPort: 31443, protocol: TCP}
      - {listenAddress: "127.0.0.1", hostPort: 8428, containerPort: 30428, protocol: TCP}
