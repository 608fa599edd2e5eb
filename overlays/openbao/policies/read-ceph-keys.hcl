# Reads the Ceph client keys for Cinder and libvirt.
path "kv-v2/data/ceph/*" { capabilities = ["read"] }
