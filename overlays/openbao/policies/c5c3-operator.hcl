# Manages the roles of ordered databases and revokes their leases.
path "database/mariadb/roles/order.*" { capabilities = ["create", "read", "update", "delete"] }
path "sys/leases/revoke-prefix/database/mariadb/creds/order.*" { capabilities = ["update", "sudo"] }
