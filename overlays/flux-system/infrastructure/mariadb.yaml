# A Galera cluster behind MaxScale, TLS only. Whoever deploys it supplies the Secret mariadb-root-password.
apiVersion: k8s.mariadb.com/v1alpha1
kind: MariaDB
metadata: {name: openstack-db, namespace: openstack}
spec:
  rootPasswordSecretKeyRef: {name: mariadb-root-password, key: password}
  replicas: 3
  galera: {enabled: true}
  maxScale: {enabled: true, replicas: 2, tls: {enabled: true}}
  storage: {size: 100Gi, storageClassName: ceph-rbd}
  primaryService: {type: ClusterIP}
  secondaryService: {type: ClusterIP}
  metrics: {enabled: true}
  tls:
    enabled: true
    required: true
    serverCertIssuerRef: {group: cert-manager.io, kind: ClusterIssuer, name: openstack-db-ca-issuer}
    clientCertIssuerRef: {group: cert-manager.io, kind: ClusterIssuer, name: openstack-db-ca-issuer}
