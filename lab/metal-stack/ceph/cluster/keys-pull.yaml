# Reads the Ceph keys from OpenBao into openstack, for Cinder and libvirt.
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: ceph-keys-read, namespace: openstack}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: ceph-keys-read-client-tls, namespace: openstack}
spec:
  secretName: ceph-keys-read-client-tls
  commonName: ceph-keys-read-client-tls.openstack.svc
  usages: [client auth]
  duration: 8760h
  renewBefore: 720h
  issuerRef: {kind: ClusterIssuer, name: openbao-ca-issuer}
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: openbao-ceph-store, namespace: openstack}
spec:
  provider:
    vault:
      server: https://openbao.shared-services.svc:8200
      path: kv-v2
      version: v2
      caProvider: {type: Secret, name: ceph-keys-read-client-tls, key: ca.crt}
      tls:
        certSecretRef: {name: ceph-keys-read-client-tls}
        keySecretRef: {name: ceph-keys-read-client-tls}
      auth:
        kubernetes: {mountPath: kubernetes/management, role: read-ceph-keys, serviceAccountRef: {name: ceph-keys-read}}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: ceph-client-cinder, namespace: openstack}
spec:
  refreshInterval: 1m
  secretStoreRef: {kind: SecretStore, name: openbao-ceph-store}
  target: {name: ceph-client-cinder, creationPolicy: Owner}
  data:
    - {secretKey: userKey, remoteRef: {key: ceph/client-cinder, property: userKey}}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: ceph-client-cinder-backup, namespace: openstack}
spec:
  refreshInterval: 1m
  secretStoreRef: {kind: SecretStore, name: openbao-ceph-store}
  target: {name: ceph-client-cinder-backup, creationPolicy: Owner}
  data:
    - {secretKey: userKey, remoteRef: {key: ceph/client-cinder-backup, property: userKey}}
