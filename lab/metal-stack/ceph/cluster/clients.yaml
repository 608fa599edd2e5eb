# A Ceph user for each pool. Raise keyGeneration to rotate its key; aes is what every librbd of the lab can read.
---
apiVersion: ceph.rook.io/v1
kind: CephClient
metadata: {name: cinder, namespace: rook-ceph}
spec:
  caps: {mon: profile rbd, osd: profile rbd pool=volumes, mgr: profile rbd pool=volumes}
  security:
    cephx: {keyType: aes, keyRotationPolicy: KeyGeneration, keyGeneration: 1}
---
apiVersion: ceph.rook.io/v1
kind: CephClient
metadata: {name: cinder-backup, namespace: rook-ceph}
spec:
  caps: {mon: profile rbd, osd: profile rbd pool=backups, mgr: profile rbd pool=backups}
  security:
    cephx: {keyType: aes, keyRotationPolicy: KeyGeneration, keyGeneration: 1}
