# Headlamp with its Flux plugin, and read-only access for its account.
---
apiVersion: v1
kind: Namespace
metadata: {name: headlamp-system}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: headlamp, namespace: flux-system}
spec: {interval: 1h, url: "https://kubernetes-sigs.github.io/headlamp/"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: headlamp, namespace: headlamp-system}
spec:
  interval: 30m
  chart:
    spec:
      chart: headlamp
      version: ">=0.44.0 <1.0.0"
      sourceRef: {kind: HelmRepository, name: headlamp, namespace: flux-system}
  install: {createNamespace: true, remediation: {retries: 3}}
  upgrade: {remediation: {retries: 3}}
  values:
    replicaCount: 1
    serviceAccount: {create: true, name: headlamp}
    service: {type: ClusterIP, port: 80}
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 512Mi}
    config: {pluginsDir: /build/plugins}
    volumes: [{name: headlamp-plugins, emptyDir: {}}]
    volumeMounts: [{name: headlamp-plugins, mountPath: /build/plugins}]
    initContainers:
      - name: headlamp-plugins
        image: ghcr.io/headlamp-k8s/headlamp-plugin-flux:v0.6.0
        imagePullPolicy: IfNotPresent
        command: [/bin/sh, -c, cp -r /plugins/. /build/plugins/]
        volumeMounts: [{name: headlamp-plugins, mountPath: /build/plugins}]
---
# The custom kinds that the built-in role "view" does not cover.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: headlamp-flux-viewer}
rules:
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [buckets, gitrepositories, helmcharts, helmrepositories, ocirepositories]
    verbs: [get, list, watch]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [get, list, watch]
  - apiGroups: [kustomize.toolkit.fluxcd.io]
    resources: [kustomizations]
    verbs: [get, list, watch]
  - apiGroups: [notification.toolkit.fluxcd.io]
    resources: [alerts, providers, receivers]
    verbs: [get, list, watch]
  - apiGroups: [image.toolkit.fluxcd.io]
    resources: [imagepolicies, imagerepositories, imageupdateautomations]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [keystone.openstack.c5c3.io]
    resources: [keystones]
    verbs: [get, list, watch]
  - apiGroups: [memcached.c5c3.io]
    resources: [memcacheds]
    verbs: [get, list, watch]
  - apiGroups: [k8s.mariadb.com]
    resources: [mariadbs, databases, users, grants]
    verbs: [get, list, watch]
  - apiGroups: [external-secrets.io]
    resources: [clustersecretstores, externalsecrets, secretstores]
    verbs: [get, list, watch]
  - apiGroups: [cert-manager.io]
    resources: [certificaterequests, certificates, clusterissuers, issuers]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: headlamp-view}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: headlamp, namespace: headlamp-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: headlamp-flux-view}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: headlamp-flux-viewer}
subjects: [{kind: ServiceAccount, name: headlamp, namespace: headlamp-system}]
