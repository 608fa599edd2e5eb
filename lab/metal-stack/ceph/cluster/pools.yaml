# Cinder's two RBD pools, each with a replica on two workers.
---
apiVersion: ceph.rook.io/v1
kind: CephBlockPool
metadata: {name: volumes, namespace: rook-ceph}
spec:
  failureDomain: host
  replicated: {size: 2, requireSafeReplicaSize: true}
---
apiVersion: ceph.rook.io/v1
kind: CephBlockPool
metadata: {name: backups, namespace: rook-ceph}
spec:
  failureDomain: host
  replicated: {size: 2, requireSafeReplicaSize: true}
