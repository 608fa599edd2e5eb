# Short-lived credentials of ordered databases, for the caller's namespace only.
path "database/mariadb/creds/order.{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}.*" { capabilities = ["read"] }
