# The cluster-wide secret store of the management cluster.
path "kv-v2/data/bootstrap/*" { capabilities = ["read"] }
path "kv-v2/data/infrastructure/*" { capabilities = ["read"] }
