# The second apply phase on one node, with the Gateway's certificates, seeded Secrets and the proving OpenBao.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../flux-system/infrastructure
  - envoy-nodeport.yaml
  - gateway-certificates.yaml
  - bootstrap-secrets.yaml
  - database-secrets.yaml
  - openbao-tenant.yaml
  - openbao-instance.yaml
patches:
  - target: {kind: Certificate, name: .*-nip-io-tls}
    patch: |
      kind: Certificate
      metadata: {name: gateway-certificates}
      spec:
        duration: 8760h
        renewBefore: 720h
        issuerRef: {kind: ClusterIssuer, name: selfsigned-cluster-issuer}
  # Only a namespace's own store may read its database credentials.
  - target: {kind: ExternalSecret, name: .*-db}
    patch: |
      kind: ExternalSecret
      metadata: {name: database-secrets}
      spec:
        refreshInterval: 1h
        secretStoreRef: {kind: SecretStore, name: openbao-tenant-store}
        target: {creationPolicy: Owner}
  - target: {kind: MariaDB}
    patch: |
      kind: MariaDB
      metadata: {name: openstack-db}
      spec:
        replicas: 1
        galera: {enabled: false, replicaThreads: null}
        maxScaleRef: null
        tls: {enabled: false, required: false}
        storage: {size: 1Gi, storageClassName: standard}
        # With no request it is the first that a full node kills.
        resources: {requests: {memory: 1Gi}, limits: {memory: 1Gi}}
        # A busy node answers slowly, and a restart would break a running migration.
        livenessProbe: {timeoutSeconds: 10, failureThreshold: 6}
        readinessProbe: {timeoutSeconds: 10}
  - target: {kind: MaxScale}
    patch: |
      $patch: delete
      kind: MaxScale
      metadata: {name: openstack-db-maxscale}
  - target: {kind: Memcached}
    patch: |
      - {op: replace, path: /spec/replicas, value: 1}
  - target: {kind: GarageCluster}
    patch: |
      - op: replace
        path: /spec/storage
        value:
          replicas: 1
          metadata: {size: 512Mi, storageClassName: standard}
          data: {size: 2Gi, storageClassName: standard}
