# External Secrets on a hypervisor cluster: only what a compute node needs.
path "kv-v2/data/ceph/client-nova" { capabilities = ["read"] }
path "kv-v2/data/openstack/nova/compute-*" { capabilities = ["read"] }
