# Secrets made from OpenBao's seeds. A namespace that needs one reads it itself; none is copied across.
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: mariadb-root-password, namespace: openstack}
spec:
  refreshInterval: 1h
  secretStoreRef: {kind: ClusterSecretStore, name: openbao-cluster-store}
  target: {name: mariadb-root-password, creationPolicy: Owner}
  data:
    - secretKey: password
      remoteRef: {key: infrastructure/mariadb, property: root-password}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: keystone-admin, namespace: openstack}
spec:
  refreshInterval: 1h
  secretStoreRef: {kind: ClusterSecretStore, name: openbao-cluster-store}
  target: {name: keystone-admin, creationPolicy: Owner}
  data:
    - secretKey: password
      remoteRef: {key: bootstrap/openstack/controlplane-keystone/admin, property: password}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: horizon-secret-key, namespace: openstack}
spec:
  refreshInterval: 1h
  secretStoreRef: {kind: ClusterSecretStore, name: openbao-cluster-store}
  target: {name: horizon-secret-key, creationPolicy: Owner}
  data:
    - secretKey: secret-key
      remoteRef: {key: bootstrap/openstack/controlplane-horizon/secret-key, property: secret-key}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: garage-admin-token, namespace: shared-services}
spec:
  refreshInterval: 1h
  secretStoreRef: {kind: ClusterSecretStore, name: openbao-cluster-store}
  target: {name: garage-admin-token, creationPolicy: Owner}
  data:
    - secretKey: token
      remoteRef: {key: bootstrap/openstack/garage/admin-token, property: token}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: garage-s3-credentials, namespace: shared-services}
spec:
  refreshInterval: 1h
  secretStoreRef: {kind: ClusterSecretStore, name: openbao-cluster-store}
  target: {name: garage-s3-credentials, creationPolicy: Owner}
  data:
    - secretKey: access-key-id
      remoteRef: {key: bootstrap/openstack/garage/s3-credentials, property: access-key-id}
    - secretKey: secret-access-key
      remoteRef: {key: bootstrap/openstack/garage/s3-credentials, property: secret-access-key}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: garage-s3-credentials, namespace: openstack}
spec:
  refreshInterval: 1h
  secretStoreRef: {kind: ClusterSecretStore, name: openbao-cluster-store}
  target: {name: garage-s3-credentials, creationPolicy: Owner}
  data:
    - secretKey: access-key-id
      remoteRef: {key: bootstrap/openstack/garage/s3-credentials, property: access-key-id}
    - secretKey: secret-access-key
      remoteRef: {key: bootstrap/openstack/garage/s3-credentials, property: secret-access-key}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: openbao-instance-unseal-key, namespace: openstack}
spec:
  # A changed key would seal the proving instance for good.
  refreshPolicy: CreatedOnce
  secretStoreRef: {kind: ClusterSecretStore, name: openbao-cluster-store}
  # No owner, so that the deploy can make the instance its controller.
  target: {name: openbao-instance-unseal-key, creationPolicy: Orphan}
  data:
    - secretKey: key
      remoteRef: {key: bootstrap/openstack/openbao-instance/unseal-key, property: key}
