# OVN's databases and northd, one replica each. The ControlPlane refers to it and does not own it.
apiVersion: ovn.openstack.c5c3.io/v1alpha1
kind: OVNCentral
metadata: {name: controlplane-ovn, namespace: openstack}
spec:
  tls: {issuerRef: {name: openstack-ovn-ca-issuer}}
  northbound: {replicas: 1}
  southbound: {replicas: 1}
  northd: {deployment: {replicas: 1}}
