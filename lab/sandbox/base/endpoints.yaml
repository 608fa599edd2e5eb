# A node's network has no DNS, so the Services have fixed addresses. These values are those of the plain form.
apiVersion: v1
kind: ConfigMap
metadata:
  name: lab-endpoints
  namespace: openstack
data:
  OVN_NB_CONNECTION: tcp:10.96.0.41:6641
  OVN_SB_CONNECTION: tcp:10.96.0.42:6642
  NOVA_METADATA_PROTOCOL: http
  NOVA_METADATA_HOST: 10.96.0.75
  NEUTRON_WORKERS: "1"
  # `openstack` in a lab with the real services.
  LAB_FORM: plain
