# Writes the keys that Rook generates into OpenBao, their only way out of rook-ceph.
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: ceph-keys-push, namespace: rook-ceph}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: ceph-keys-push-client-tls, namespace: rook-ceph}
spec:
  secretName: ceph-keys-push-client-tls
  commonName: ceph-keys-push-client-tls.rook-ceph.svc
  usages: [client auth]
  duration: 8760h
  renewBefore: 720h
  issuerRef: {kind: ClusterIssuer, name: openbao-ca-issuer}
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: openbao-ceph-store, namespace: rook-ceph}
spec:
  provider:
    vault:
      server: https://openbao.shared-services.svc:8200
      path: kv-v2
      version: v2
      caProvider: {type: Secret, name: ceph-keys-push-client-tls, key: ca.crt}
      tls:
        certSecretRef: {name: ceph-keys-push-client-tls}
        keySecretRef: {name: ceph-keys-push-client-tls}
      auth:
        kubernetes: {mountPath: kubernetes/management, role: push-ceph-keys, serviceAccountRef: {name: ceph-keys-push}}
---
apiVersion: external-secrets.io/v1alpha1
kind: PushSecret
metadata: {name: ceph-client-cinder, namespace: rook-ceph}
spec:
  refreshInterval: 1m
  updatePolicy: Replace
  deletionPolicy: None
  secretStoreRefs: [{kind: SecretStore, name: openbao-ceph-store}]
  selector: {secret: {name: rook-ceph-client-cinder}}
  data:
    - match: {secretKey: userKey, remoteRef: {remoteKey: ceph/client-cinder, property: userKey}}
---
apiVersion: external-secrets.io/v1alpha1
kind: PushSecret
metadata: {name: ceph-client-cinder-backup, namespace: rook-ceph}
spec:
  refreshInterval: 1m
  updatePolicy: Replace
  deletionPolicy: None
  secretStoreRefs: [{kind: SecretStore, name: openbao-ceph-store}]
  selector: {secret: {name: rook-ceph-client-cinder-backup}}
  data:
    - match: {secretKey: userKey, remoteRef: {remoteKey: ceph/client-cinder-backup, property: userKey}}
