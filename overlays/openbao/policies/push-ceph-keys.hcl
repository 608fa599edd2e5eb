# Publishes Rook's client keys. A PushSecret also writes the metadata of its path.
path "kv-v2/data/ceph/*" { capabilities = ["create", "read", "update"] }
path "kv-v2/metadata/ceph/*" { capabilities = ["create", "read", "update"] }
