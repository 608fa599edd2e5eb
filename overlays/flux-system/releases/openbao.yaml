# The management OpenBao: three Raft members behind a listener that demands a client certificate.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: openbao, namespace: shared-services}
spec:
  dependsOn:
    - {name: cert-manager, namespace: cert-manager}
  chart:
    spec:
      chart: openbao
      version: ">=0.5.0 <1.0.0"
      sourceRef: {kind: HelmRepository, name: openbao, namespace: flux-system}
  values:
    global: {tlsDisable: false}
    injector: {enabled: false}
    server:
      authDelegator: {enabled: true}
      # The CLI in the pod, and so the readiness probe, must pass the listener too.
      extraEnvironmentVars:
        VAULT_CACERT: /openbao/tls/ca.crt
        VAULT_CLIENT_CERT: /openbao/client-tls/tls.crt
        VAULT_CLIENT_KEY: /openbao/client-tls/tls.key
      volumes:
        - {name: tls, secret: {secretName: openbao-tls}}
        - {name: client-tls, secret: {secretName: openbao-client-tls}}
      volumeMounts:
        - {name: tls, mountPath: /openbao/tls, readOnly: true}
        - {name: client-tls, mountPath: /openbao/client-tls, readOnly: true}
      dataStorage: {enabled: true, size: 10Gi, storageClass: local-path}
      resources:
        requests: {cpu: 250m, memory: 256Mi}
        limits: {memory: 512Mi}
      ha:
        enabled: true
        replicas: 3
        raft:
          enabled: true
          config: |
            ui = false
            service_registration "kubernetes" {}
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
              retry_join {
                leader_api_addr = "https://openbao-0.openbao-internal:8200"
                leader_ca_cert_file = "/openbao/tls/ca.crt"
                leader_client_cert_file = "/openbao/client-tls/tls.crt"
                leader_client_key_file = "/openbao/client-tls/tls.key"
              }
              retry_join {
                leader_api_addr = "https://openbao-1.openbao-internal:8200"
                leader_ca_cert_file = "/openbao/tls/ca.crt"
                leader_client_cert_file = "/openbao/client-tls/tls.crt"
                leader_client_key_file = "/openbao/client-tls/tls.key"
              }
              retry_join {
                leader_api_addr = "https://openbao-2.openbao-internal:8200"
                leader_ca_cert_file = "/openbao/tls/ca.crt"
                leader_client_cert_file = "/openbao/client-tls/tls.crt"
                leader_client_key_file = "/openbao/client-tls/tls.key"
              }
            }
