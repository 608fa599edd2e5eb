# The CSI driver and nova-compute mount through the node's kernel. The module-loader component completes the pod.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nfs-client-modules
  namespace: openstack
  labels: {app.kubernetes.io/name: nfs-client-modules}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: nfs-client-modules}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nfs-client-modules}
    spec:
      initContainers:
        - name: load
          args: [nfs-client-modules, nfs, nfsv4]
