# Apart from openstack, whose Secrets every operator reads: a node's libvirt certificate is root on that node.
apiVersion: v1
kind: Namespace
metadata:
  name: hypervisor-system
  labels: {apiserver-proxy.networking.gardener.cloud/inject: disable}
  annotations: {chaos-mesh.org/inject: enabled}
