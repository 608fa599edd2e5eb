# A Galera cluster behind MaxScale, TLS only. Whoever deploys it supplies the Secret mariadb-root-password.
---
apiVersion: k8s.mariadb.com/v1alpha1
kind: MariaDB
metadata: {name: openstack-db, namespace: openstack}
spec:
  rootPasswordSecretKeyRef: {name: mariadb-root-password, key: password}
  replicas: 3
  galera: {enabled: true, replicaThreads: 4}
  maxScaleRef: {name: openstack-db-maxscale}
  storage: {size: 100Gi, storageClassName: ceph-rbd}
  primaryService: {type: ClusterIP}
  secondaryService: {type: ClusterIP}
  metrics: {enabled: true}
  tls:
    enabled: true
    required: true
    serverCertIssuerRef: {group: cert-manager.io, kind: ClusterIssuer, name: openstack-db-ca-issuer}
    clientCertIssuerRef: {group: cert-manager.io, kind: ClusterIssuer, name: openstack-db-ca-issuer}
---
apiVersion: k8s.mariadb.com/v1alpha1
kind: MaxScale
metadata: {name: openstack-db-maxscale, namespace: openstack}
spec:
  mariaDbRef: {name: openstack-db}
  replicas: 2
  services:
    # A replica may lag behind a commit, so reads go to the primary too. The operators bypass any other router.
    - {name: rw-router, router: readwritesplit, params: {max_slave_connections: "0"}, listener: {port: 3306}}
  tls:
    enabled: true
    listenerCertIssuerRef: {group: cert-manager.io, kind: ClusterIssuer, name: openstack-db-ca-issuer}
    adminCertIssuerRef: {group: cert-manager.io, kind: ClusterIssuer, name: openstack-db-ca-issuer}
