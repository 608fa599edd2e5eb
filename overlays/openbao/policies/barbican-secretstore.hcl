# Barbican's key material. Deleting metadata would destroy every version, so it is not granted.
path "barbican/data/*" { capabilities = ["create", "read", "update", "delete", "list"] }
path "barbican/metadata/*" { capabilities = ["create", "read", "update", "list"] }
