# What the shoot and the deploy would have made.
---
{apiVersion: v1, kind: Namespace, metadata: {name: rook-ceph}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: flux-system}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: envoy-gateway-system}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shoot-info, namespace: kube-system}
data: {shootName: stand-in, podNetwork: 10.128.0.0/16, serviceNetwork: 10.96.0.0/16}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: nfs.csi.k8s.io}
spec: {attachRequired: false, volumeLifecycleModes: [Persistent, Ephemeral]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: stand-ins}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, namespace: envoy-gateway-system, name: default}
  - {kind: ServiceAccount, namespace: openstack, name: stand-ins}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: stand-ins, namespace: openstack}}
