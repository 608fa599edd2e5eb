# The CA of live migration. libvirtd admits every certificate that it signs, so it must sign nothing else.
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: libvirt-migration-ca, namespace: hypervisor-system}
spec:
  isCA: true
  commonName: libvirt-migration-ca
  secretName: libvirt-migration-ca
  privateKey: {algorithm: ECDSA, size: 256}
  duration: 26280h
  renewBefore: 720h
  issuerRef: {group: cert-manager.io, kind: ClusterIssuer, name: selfsigned-cluster-issuer}
---
# The name that the hypervisor operator asks for by default.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: nova-hypervisor-agents-ca-issuer, namespace: hypervisor-system}
spec:
  ca: {secretName: libvirt-migration-ca}
