# Reads the one Ceph key that libvirt needs, for a cluster of hypervisors.
path "kv-v2/data/ceph/client-cinder" { capabilities = ["read"] }
