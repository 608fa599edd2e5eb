# The stack's namespaces. flux-system is absent: the flux-operator's installer creates it.
---
apiVersion: v1
kind: Namespace
metadata: {name: cert-manager}
---
apiVersion: v1
kind: Namespace
metadata: {name: mariadb-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: external-secrets}
---
apiVersion: v1
kind: Namespace
metadata: {name: monitoring}
---
apiVersion: v1
kind: Namespace
metadata: {name: memcached-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: garage-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: openbao-operator-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: rabbitmq-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: orc-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: c5c3-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: keystone-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: horizon-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: glance-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: placement-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: barbican-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: ovn-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: neutron-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: cinder-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: nova-system}
---
apiVersion: v1
kind: Namespace
metadata: {name: openstack}
---
# Holds OpenBao's root token and unseal shares: whoever reads Secrets here reads the whole store.
apiVersion: v1
kind: Namespace
metadata: {name: shared-services}
