# The S3 store of Glance's images. Its token and its key come from OpenBao; Garage mints neither.
---
apiVersion: garage.rajsingh.info/v1beta2
kind: GarageCluster
metadata: {name: garage, namespace: shared-services}
spec:
  replication: {factor: 1}
  storage:
    replicas: 3
    metadata: {size: 1Gi}
    data: {size: 10Gi}
  network: {service: {type: ClusterIP}}
  s3Api: {bindPort: 3900, region: garage}
  admin:
    adminTokenSecretRef: {name: garage-admin-token, key: token}
---
apiVersion: garage.rajsingh.info/v1beta1
kind: GarageBucket
metadata: {name: glance-images, namespace: shared-services}
spec: {clusterRef: {name: garage}, globalAlias: glance-images}
---
apiVersion: garage.rajsingh.info/v1beta1
kind: GarageBucket
metadata: {name: glance-images-2, namespace: shared-services}
spec: {clusterRef: {name: garage}, globalAlias: glance-images-2}
---
apiVersion: garage.rajsingh.info/v1beta1
kind: GarageKey
metadata: {name: glance-s3, namespace: shared-services}
spec:
  clusterRef: {name: garage}
  importKey:
    secretRef: {name: garage-s3-credentials}
    accessKeyIdKey: access-key-id
    secretAccessKeyKey: secret-access-key
  bucketPermissions:
    - {globalAlias: glance-images, read: true, write: true}
    - {globalAlias: glance-images-2, read: true, write: true}
