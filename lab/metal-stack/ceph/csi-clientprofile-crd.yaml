# Rook 1.21 exits unless it can watch this kind, even without the CSI operator that defines it.
# Nothing creates a ClientProfile, so the kind has no schema here.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clientprofiles.csi.ceph.io}
spec:
  group: csi.ceph.io
  scope: Namespaced
  names: {kind: ClientProfile, listKind: ClientProfileList, plural: clientprofiles, singular: clientprofile}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
