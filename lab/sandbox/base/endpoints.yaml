# A node's network has no DNS, so the Services in central/ and metadata/ have these fixed addresses.
apiVersion: v1
kind: ConfigMap
metadata:
  name: lab-endpoints
  namespace: openstack
data:
  OVN_NB_CONNECTION: tcp:10.96.0.41:6641
  OVN_SB_CONNECTION: tcp:10.96.0.42:6642
  NOVA_METADATA_HOST: 10.96.0.75
  # `openstack` in a lab with the real services.
  LAB_FORM: plain
