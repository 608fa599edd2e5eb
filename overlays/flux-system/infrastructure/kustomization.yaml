# Second apply phase: objects whose CRDs the releases install. Each file also applies on its own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - cluster-issuer.yaml
  - db-ca-issuer.yaml
  - ovn-ca-issuer.yaml
  - openbao-ca-issuer.yaml
  - openbao-tls-cert.yaml
  - openbao-client-tls-cert.yaml
  - mariadb.yaml
  - memcached.yaml
  - garage.yaml
  - ../../eso
