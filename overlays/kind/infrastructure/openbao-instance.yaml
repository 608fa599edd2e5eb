# The proving instance: a one-replica OpenBao that exercises what a Barbican secret store needs. For labs only.
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: openbao-instance-tls-server, namespace: openstack}
spec:
  secretName: openbao-instance-tls-server
  dnsNames:
    - openbao-cluster-openbao-instance.local
    - openbao-instance.openstack.svc
    - "*.openbao-instance.openstack.svc"
    - openbao-instance-public.openstack.svc
  # With no usages it would also pass the management OpenBao's check of client certificates.
  usages: [digital signature, key encipherment, server auth]
  duration: 8760h
  renewBefore: 720h
  issuerRef: {kind: ClusterIssuer, name: openbao-ca-issuer}
---
# Exists for the ca.crt in its Secret, which the operator reads under this name. The key pair is unused.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: openbao-instance-tls-ca, namespace: openstack}
spec:
  secretName: openbao-instance-tls-ca
  commonName: openbao-instance-tls-ca
  usages: [digital signature, key encipherment, server auth]
  duration: 8760h
  renewBefore: 720h
  issuerRef: {kind: ClusterIssuer, name: openbao-ca-issuer}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: openbao-instance-provisioner, namespace: openstack}
automountServiceAccountToken: false
---
# Kubernetes auth needs TokenReview, which the operator does not grant to the account it creates.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: openbao-instance-auth-delegator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects: [{kind: ServiceAccount, name: openbao-instance-serviceaccount, namespace: openstack}]
---
apiVersion: openbao.org/v1alpha1
kind: OpenBaoCluster
metadata: {name: openbao-instance, namespace: openstack}
spec:
  # Unpaused, the operator would invent a seal key. The deploy hands it the seeded one and adds the API server's egress.
  paused: true
  profile: Development
  version: "2.6.2"
  replicas: 1
  storage: {size: 1Gi}
  tls: {enabled: true, mode: External}
  unseal: {type: static}
  network:
    trustedIngressPeers:
      - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: barbican-system}}
        podSelector: {matchLabels: {app.kubernetes.io/name: barbican-operator}}
      - namespaceSelector: {}
        podSelector: {matchLabels: {app.kubernetes.io/name: barbican}}
  # Runs once, on empty storage. An edit takes effect only after the instance and its claim are deleted.
  selfInit:
    enabled: true
    requests:
      - name: barbican_kv
        operation: create
        path: sys/mounts/barbican
        secretEngine: {type: kv, options: {version: "2"}}
      - name: barbican_secretstore_policy
        operation: create
        path: sys/policies/acl/barbican-secretstore
        policy:
          policy: |
            path "barbican/data/*" {
              capabilities = ["create", "read", "update", "delete", "list"]
            }

            path "barbican/metadata/*" {
              capabilities = ["create", "read", "update", "list"]
            }
      - {name: approle_auth, operation: create, path: sys/auth/approle, authMethod: {type: approle}}
      - name: barbican_approle_role
        operation: create
        path: auth/approle/role/barbican
        data: {token_policies: barbican-secretstore, token_ttl: 1h, token_max_ttl: 4h, secret_id_ttl: 720h}
      - {name: kubernetes_auth, operation: create, path: sys/auth/kubernetes, authMethod: {type: kubernetes}}
      - name: kubernetes_auth_config
        operation: update
        path: auth/kubernetes/config
        data: {kubernetes_host: "https://kubernetes.default.svc"}
      - name: provisioner_policy
        operation: create
        path: sys/policies/acl/provisioner
        policy:
          policy: |
            path "auth/approle/role/barbican/role-id" {
              capabilities = ["read"]
            }

            path "auth/approle/role/barbican/secret-id" {
              capabilities = ["create", "update"]
            }

            path "barbican/data/*" {
              capabilities = ["create", "read", "update", "delete", "list"]
            }

            path "barbican/metadata/*" {
              capabilities = ["create", "read", "update", "list"]
            }

            path "sys/mounts/barbican" {
              capabilities = ["read", "update"]
            }
      - name: provisioner_k8s_role
        operation: create
        path: auth/kubernetes/role/provisioner
        data:
          bound_service_account_names: openbao-instance-provisioner
          bound_service_account_namespaces: openstack
          audience: openbao-instance
          token_policies: provisioner
          token_ttl: 1h
          token_max_ttl: 4h
