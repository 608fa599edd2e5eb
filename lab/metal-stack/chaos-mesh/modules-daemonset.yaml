# The modules that NetworkChaos needs. The module-loader component completes the pod.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: chaos-mesh-modules
  namespace: chaos-mesh
  labels: {app.kubernetes.io/name: chaos-mesh-modules}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: chaos-mesh-modules}
  template:
    metadata:
      labels: {app.kubernetes.io/name: chaos-mesh-modules}
    spec:
      initContainers:
        - name: load
          args: [chaos-mesh-modules, ip_set, ip_set_hash_ip, ip_set_hash_net, xt_set, sch_netem, sch_tbf]
