# A pipeline that writes secrets and can delete none.
path "kv-v2/data/*" { capabilities = ["create", "read", "update"] }
path "kv-v2/metadata/*" { capabilities = ["read", "list"] }
