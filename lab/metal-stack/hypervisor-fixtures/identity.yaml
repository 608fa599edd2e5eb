# The hypervisor operator scopes a token to the project test in cc3test when it starts. Imports outlive a delete.
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Domain
metadata: {name: hvo-cc3test, namespace: openstack}
spec:
  cloudCredentialsRef: {secretName: k-orc-clouds-yaml, cloudName: admin}
  managementPolicy: managed
  resource: {name: cc3test}
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Project
metadata: {name: hvo-test, namespace: openstack}
spec:
  cloudCredentialsRef: {secretName: k-orc-clouds-yaml, cloudName: admin}
  managementPolicy: managed
  resource: {name: test, domainRef: hvo-cc3test}
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Domain
metadata: {name: hvo-user-domain, namespace: openstack}
spec:
  cloudCredentialsRef: {secretName: k-orc-clouds-yaml, cloudName: admin}
  managementPolicy: unmanaged
  import: {filter: {name: Default}}
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: User
metadata: {name: hvo-user, namespace: openstack}
spec:
  cloudCredentialsRef: {secretName: k-orc-clouds-yaml, cloudName: admin}
  managementPolicy: unmanaged
  import: {filter: {name: hypervisor-operator, domainRef: hvo-user-domain}}
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: Role
metadata: {name: hvo-admin-role, namespace: openstack}
spec:
  cloudCredentialsRef: {secretName: k-orc-clouds-yaml, cloudName: admin}
  managementPolicy: unmanaged
  import: {filter: {name: admin}}
---
apiVersion: openstack.k-orc.cloud/v1alpha1
kind: RoleAssignment
metadata: {name: hvo-test-admin, namespace: openstack}
spec:
  cloudCredentialsRef: {secretName: k-orc-clouds-yaml, cloudName: admin}
  managementPolicy: managed
  resource: {userRef: hvo-user, roleRef: hvo-admin-role, projectRef: hvo-test}
