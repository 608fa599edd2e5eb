# The soak's project and user. It is admin there, or dizzy would skip live migration.
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Domain
metadata: {name: dizzy-soak-domain, namespace: openstack}
spec:
  cloudCredentialsRef: {secretName: k-orc-clouds-yaml, cloudName: admin}
  managementPolicy: unmanaged
  import: {filter: {name: Default}}
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Project
metadata: {name: dizzy-soak, namespace: openstack}
spec:
  cloudCredentialsRef: {secretName: k-orc-clouds-yaml, cloudName: admin}
  managementPolicy: managed
  resource: {name: dizzy-soak, domainRef: dizzy-soak-domain}
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: User
metadata: {name: dizzy-soak, namespace: openstack}
spec:
  cloudCredentialsRef: {secretName: k-orc-clouds-yaml, cloudName: admin}
  managementPolicy: managed
  resource:
    name: dizzy-soak
    domainRef: dizzy-soak-domain
    defaultProjectRef: dizzy-soak
    # A Secret with the key "password". Create it once: K-ORC does not notice a new value.
    passwordRef: dizzy-soak-user-password
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Role
metadata: {name: dizzy-soak-admin-role, namespace: openstack}
spec:
  cloudCredentialsRef: {secretName: k-orc-clouds-yaml, cloudName: admin}
  managementPolicy: unmanaged
  import: {filter: {name: admin}}
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: RoleAssignment
metadata: {name: dizzy-soak-admin, namespace: openstack}
spec:
  cloudCredentialsRef: {secretName: k-orc-clouds-yaml, cloudName: admin}
  managementPolicy: managed
  resource: {userRef: dizzy-soak, roleRef: dizzy-soak-admin-role, projectRef: dizzy-soak}
