# The ten CobaltCore operators. Each runs the tag latest, unless a deploy pins it through the optional ConfigMap.
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: keystone-operator, namespace: keystone-system}
spec:
  dependsOn:
    - {name: cert-manager, namespace: cert-manager}
    - {name: mariadb-operator, namespace: mariadb-system}
    - {name: memcached-operator, namespace: memcached-system}
    - {name: external-secrets, namespace: external-secrets}
  chart:
    spec: {chart: keystone-operator, version: ">=0.8.0 <1.0.0"}
  valuesFrom:
    - {kind: ConfigMap, name: keystone-operator-image-digest, valuesKey: values.yaml, optional: true}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: horizon-operator, namespace: horizon-system}
spec:
  dependsOn:
    - {name: cert-manager, namespace: cert-manager}
    - {name: memcached-operator, namespace: memcached-system}
    - {name: external-secrets, namespace: external-secrets}
    - {name: keystone-operator, namespace: keystone-system}
  chart:
    spec: {chart: horizon-operator, version: ">=0.2.0 <1.0.0"}
  valuesFrom:
    - {kind: ConfigMap, name: horizon-operator-image-digest, valuesKey: values.yaml, optional: true}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: glance-operator, namespace: glance-system}
spec:
  dependsOn:
    - {name: cert-manager, namespace: cert-manager}
    - {name: mariadb-operator, namespace: mariadb-system}
    - {name: memcached-operator, namespace: memcached-system}
    - {name: external-secrets, namespace: external-secrets}
    - {name: keystone-operator, namespace: keystone-system}
  chart:
    spec: {chart: glance-operator, version: ">=0.1.0 <1.0.0"}
  valuesFrom:
    - {kind: ConfigMap, name: glance-operator-image-digest, valuesKey: values.yaml, optional: true}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: placement-operator, namespace: placement-system}
spec:
  dependsOn:
    - {name: cert-manager, namespace: cert-manager}
    - {name: mariadb-operator, namespace: mariadb-system}
    - {name: memcached-operator, namespace: memcached-system}
    - {name: external-secrets, namespace: external-secrets}
    - {name: keystone-operator, namespace: keystone-system}
  chart:
    spec: {chart: placement-operator, version: ">=0.1.0 <1.0.0"}
  valuesFrom:
    - {kind: ConfigMap, name: placement-operator-image-digest, valuesKey: values.yaml, optional: true}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: cinder-operator, namespace: cinder-system}
spec:
  dependsOn:
    - {name: cert-manager, namespace: cert-manager}
    - {name: mariadb-operator, namespace: mariadb-system}
    - {name: memcached-operator, namespace: memcached-system}
    - {name: external-secrets, namespace: external-secrets}
    - {name: keystone-operator, namespace: keystone-system}
  chart:
    spec: {chart: cinder-operator, version: ">=0.1.0 <1.0.0"}
  valuesFrom:
    - {kind: ConfigMap, name: cinder-operator-image-digest, valuesKey: values.yaml, optional: true}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: nova-operator, namespace: nova-system}
spec:
  dependsOn:
    - {name: cert-manager, namespace: cert-manager}
    - {name: mariadb-operator, namespace: mariadb-system}
    - {name: memcached-operator, namespace: memcached-system}
    - {name: external-secrets, namespace: external-secrets}
    - {name: keystone-operator, namespace: keystone-system}
  chart:
    spec: {chart: nova-operator, version: ">=0.1.0 <1.0.0"}
  valuesFrom:
    - {kind: ConfigMap, name: nova-operator-image-digest, valuesKey: values.yaml, optional: true}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: barbican-operator, namespace: barbican-system}
spec:
  dependsOn:
    - {name: cert-manager, namespace: cert-manager}
    - {name: mariadb-operator, namespace: mariadb-system}
    - {name: memcached-operator, namespace: memcached-system}
    - {name: external-secrets, namespace: external-secrets}
    - {name: keystone-operator, namespace: keystone-system}
    - {name: openbao-operator, namespace: openbao-operator-system}
  chart:
    spec: {chart: barbican-operator, version: ">=0.1.0 <1.0.0"}
  valuesFrom:
    - {kind: ConfigMap, name: barbican-operator-image-digest, valuesKey: values.yaml, optional: true}
  values:
    rbac:
      # The accounts whose tokens it may request, to log in to a secret store.
      secretStoreNamespaces: {openstack: [openbao-instance-provisioner]}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: ovn-operator, namespace: ovn-system}
spec:
  dependsOn:
    - {name: cert-manager, namespace: cert-manager}
  chart:
    spec: {chart: ovn-operator, version: ">=0.1.0 <1.0.0"}
  valuesFrom:
    - {kind: ConfigMap, name: ovn-operator-image-digest, valuesKey: values.yaml, optional: true}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: neutron-operator, namespace: neutron-system}
spec:
  dependsOn:
    - {name: cert-manager, namespace: cert-manager}
    - {name: mariadb-operator, namespace: mariadb-system}
    - {name: memcached-operator, namespace: memcached-system}
    - {name: external-secrets, namespace: external-secrets}
    - {name: keystone-operator, namespace: keystone-system}
    - {name: ovn-operator, namespace: ovn-system}
  chart:
    spec: {chart: neutron-operator, version: ">=0.1.0 <1.0.0"}
  valuesFrom:
    - {kind: ConfigMap, name: neutron-operator-image-digest, valuesKey: values.yaml, optional: true}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: c5c3-operator, namespace: c5c3-system}
spec:
  dependsOn:
    - {name: keystone-operator, namespace: keystone-system}
    - {name: external-secrets, namespace: external-secrets}
    - {name: mariadb-operator, namespace: mariadb-system}
    - {name: memcached-operator, namespace: memcached-system}
  chart:
    spec: {chart: c5c3-operator, version: ">=0.7.0 <1.0.0"}
  valuesFrom:
    - {kind: ConfigMap, name: c5c3-operator-image-digest, valuesKey: values.yaml, optional: true}
