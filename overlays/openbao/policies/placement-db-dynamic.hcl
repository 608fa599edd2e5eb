# Short-lived placement database credentials, for the caller's namespace only.
path "database/mariadb/creds/placement-{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}" { capabilities = ["read"] }
