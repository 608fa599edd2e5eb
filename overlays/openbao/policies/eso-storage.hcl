# External Secrets on a storage cluster, which publishes Ceph keys.
path "kv-v2/data/ceph/*" { capabilities = ["create", "read", "update"] }
