# External Secrets on a control-plane cluster.
path "kv-v2/data/bootstrap/*" { capabilities = ["read"] }
path "kv-v2/data/infrastructure/*" { capabilities = ["read"] }
path "kv-v2/data/ceph/*" { capabilities = ["read"] }
