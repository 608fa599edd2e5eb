# Privileged, because OSDs open raw devices. It stays out of Chaos Mesh's scope.
apiVersion: v1
kind: Namespace
metadata:
  name: rook-ceph
  labels:
    pod-security.kubernetes.io/enforce: privileged
    apiserver-proxy.networking.gardener.cloud/inject: disable
