# External Secrets' way into the management OpenBao: a client certificate first, then Kubernetes auth.
apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata: {name: openbao-cluster-store}
spec:
  # Any namespace listed here can read every bootstrap secret.
  conditions:
    - namespaces: [openstack, shared-services]
  provider:
    vault:
      server: https://openbao.shared-services.svc:8200
      path: kv-v2
      version: v2
      caProvider: {type: Secret, name: openbao-tls, namespace: shared-services, key: ca.crt}
      tls:
        certSecretRef: {name: eso-openbao-client-tls, namespace: shared-services}
        keySecretRef: {name: eso-openbao-client-tls, namespace: shared-services}
      auth:
        kubernetes:
          mountPath: kubernetes/management
          role: eso-management
          serviceAccountRef: {name: external-secrets, namespace: external-secrets}
