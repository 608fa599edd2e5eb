# Database logins of services that run without a ControlPlane. The kustomization adds the store.
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: keystone-db, namespace: openstack}
spec:
  target: {name: keystone-db}
  data:
    - secretKey: username
      remoteRef: {key: openstack/keystone/openstack/standalone/db, property: username}
    - secretKey: password
      remoteRef: {key: openstack/keystone/openstack/standalone/db, property: password}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: glance-db, namespace: openstack}
spec:
  target: {name: glance-db}
  data:
    - secretKey: username
      remoteRef: {key: openstack/glance/openstack/standalone/db, property: username}
    - secretKey: password
      remoteRef: {key: openstack/glance/openstack/standalone/db, property: password}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: placement-db, namespace: openstack}
spec:
  target: {name: placement-db}
  data:
    - secretKey: username
      remoteRef: {key: openstack/placement/openstack/standalone/db, property: username}
    - secretKey: password
      remoteRef: {key: openstack/placement/openstack/standalone/db, property: password}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: barbican-db, namespace: openstack}
spec:
  target: {name: barbican-db}
  data:
    - secretKey: username
      remoteRef: {key: openstack/barbican/openstack/standalone/db, property: username}
    - secretKey: password
      remoteRef: {key: openstack/barbican/openstack/standalone/db, property: password}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: neutron-db, namespace: openstack}
spec:
  target: {name: neutron-db}
  data:
    - secretKey: username
      remoteRef: {key: openstack/neutron/openstack/standalone/db, property: username}
    - secretKey: password
      remoteRef: {key: openstack/neutron/openstack/standalone/db, property: password}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: cinder-db, namespace: openstack}
spec:
  target: {name: cinder-db}
  data:
    - secretKey: username
      remoteRef: {key: openstack/cinder/openstack/standalone/db, property: username}
    - secretKey: password
      remoteRef: {key: openstack/cinder/openstack/standalone/db, property: password}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: nova-db, namespace: openstack}
spec:
  target: {name: nova-db}
  data:
    - secretKey: username
      remoteRef: {key: openstack/nova/openstack/standalone/db, property: username}
    - secretKey: password
      remoteRef: {key: openstack/nova/openstack/standalone/db, property: password}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: nova-api-db, namespace: openstack}
spec:
  target: {name: nova-api-db}
  data:
    - secretKey: username
      remoteRef: {key: openstack/nova/openstack/standalone/api-db, property: username}
    - secretKey: password
      remoteRef: {key: openstack/nova/openstack/standalone/api-db, property: password}
