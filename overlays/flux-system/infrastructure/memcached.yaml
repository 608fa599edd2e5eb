# The token and session cache of services that run without a ControlPlane.
apiVersion: memcached.c5c3.io/v1beta1
kind: Memcached
metadata: {name: openstack-memcached, namespace: openstack}
spec: {replicas: 3, image: "memcached:1.6"}
