# One OpenBao server with its UI, behind the same mutual TLS as the HA cluster.
# It has no service_registration: the chart does not let a single server read its pod, and each retry leaks memory.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: openbao, namespace: shared-services}
spec:
  values:
    server:
      ha: {enabled: false, replicas: 1}
      dataStorage: {storageClass: standard}
      standalone:
        enabled: true
        config: |
          ui = true
          listener "tcp" {
            address = "[::]:8200"
            cluster_address = "[::]:8201"
            tls_disable = 0
            tls_cert_file = "/openbao/tls/tls.crt"
            tls_key_file = "/openbao/tls/tls.key"
            tls_client_ca_file = "/openbao/tls/ca.crt"
            tls_require_and_verify_client_cert = true
          }
          storage "raft" {
            path = "/openbao/data"
          }
