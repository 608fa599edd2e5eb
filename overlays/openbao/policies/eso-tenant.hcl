# A tenant's secret store. Every path contains the namespace of the caller's ServiceAccount.

path "kv-v2/data/bootstrap/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/*" { capabilities = ["read"] }
path "kv-v2/data/openstack/keystone/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/*" { capabilities = ["read"] }
path "kv-v2/data/openstack/glance/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/*" { capabilities = ["read"] }
path "kv-v2/data/openstack/placement/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/*" { capabilities = ["read"] }
path "kv-v2/data/openstack/barbican/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/*" { capabilities = ["read"] }
path "kv-v2/data/openstack/neutron/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/*" { capabilities = ["read"] }
path "kv-v2/data/openstack/cinder/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/*" { capabilities = ["read"] }
path "kv-v2/data/openstack/nova/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/*" { capabilities = ["read"] }

# Key backups and the admin password, which their PushSecrets remove entirely.
path "kv-v2/data/openstack/keystone/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/+/fernet-keys" { capabilities = ["create", "read", "update", "delete"] }
path "kv-v2/metadata/openstack/keystone/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/+/fernet-keys" { capabilities = ["create", "read", "update", "delete"] }
path "kv-v2/data/openstack/keystone/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/+/credential-keys" { capabilities = ["create", "read", "update", "delete"] }
path "kv-v2/metadata/openstack/keystone/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/+/credential-keys" { capabilities = ["create", "read", "update", "delete"] }
path "kv-v2/data/bootstrap/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/+/admin" { capabilities = ["create", "read", "update", "delete"] }
path "kv-v2/metadata/bootstrap/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/+/admin" { capabilities = ["create", "read", "update", "delete"] }

# Credentials that can be soft-deleted, but not destroyed.
path "kv-v2/data/openstack/keystone/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/+/admin/app-credential" { capabilities = ["create", "read", "update", "delete"] }
path "kv-v2/metadata/openstack/keystone/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/+/admin/app-credential" { capabilities = ["create", "read", "update"] }
path "kv-v2/data/openstack/keystone/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/+/service-accounts/+" { capabilities = ["create", "read", "update", "delete"] }
path "kv-v2/metadata/openstack/keystone/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/+/service-accounts/+" { capabilities = ["create", "read", "update"] }
path "kv-v2/data/openstack/rabbitmq/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/+/credentials" { capabilities = ["create", "read", "update", "delete"] }
path "kv-v2/metadata/openstack/rabbitmq/{{identity.entity.aliases.KUBERNETES_MANAGEMENT_ACCESSOR.metadata.service_account_namespace}}/+/credentials" { capabilities = ["create", "read", "update"] }
