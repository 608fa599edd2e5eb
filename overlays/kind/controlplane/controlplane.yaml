# Keystone and Horizon on one small node. The operator's webhook fills in the database, the cache and K-ORC.
apiVersion: c5c3.io/v1alpha1
kind: ControlPlane
metadata: {name: controlplane, namespace: openstack}
spec:
  openStackRelease: "2026.1"
  sizing: {profile: Minimal}
  services:
    keystone:
      gateway: {parentRef: {name: openstack-gw}, hostname: keystone.127-0-0-1.nip.io, path: /}
    horizon:
      gateway: {parentRef: {name: openstack-gw}, hostname: horizon.127-0-0-1.nip.io}
