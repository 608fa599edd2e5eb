# Lets the soak's pod sample the platform. It reads no Secret and changes nothing.
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: dizzy-soak, namespace: dizzy}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: dizzy-soak-platform-reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: dizzy-soak-platform-reader}
subjects: [{kind: ServiceAccount, name: dizzy-soak, namespace: dizzy}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: dizzy-soak-platform-reader}
rules:
  - {verbs: [get, list], apiGroups: [""], resources: [pods, namespaces]}
  - {verbs: [get, list], apiGroups: [metrics.k8s.io], resources: [pods]}
  - {verbs: [get, list], apiGroups: [c5c3.io], resources: [controlplanes]}
  - {verbs: [get, list], apiGroups: [keystone.openstack.c5c3.io], resources: [keystones]}
  - {verbs: [get, list], apiGroups: [horizon.openstack.c5c3.io], resources: [horizons]}
  - {verbs: [get, list], apiGroups: [glance.openstack.c5c3.io], resources: [glances]}
  - {verbs: [get, list], apiGroups: [placement.openstack.c5c3.io], resources: [placements]}
  - {verbs: [get, list], apiGroups: [barbican.openstack.c5c3.io], resources: [barbicans]}
  - {verbs: [get, list], apiGroups: [cinder.openstack.c5c3.io], resources: [cinders]}
  - {verbs: [get, list], apiGroups: [neutron.openstack.c5c3.io], resources: [neutrons, neutronmetadataagents]}
  - {verbs: [get, list], apiGroups: [nova.openstack.c5c3.io], resources: [novas, novacomputes]}
  - {verbs: [get, list], apiGroups: [ovn.openstack.c5c3.io], resources: [ovncentrals, ovnchassis]}
