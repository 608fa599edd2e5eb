# A lab as a deploy with WITH_DIZZY leaves it. VictoriaMetrics is real; cloud.py and grafana.py play the rest.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Service
    metadata: {name: dizzy-victoria-metrics-server, namespace: dizzy}
    spec:
      clusterIP: None
      selector: {app: dizzy-victoria-metrics-server}
      ports: [{port: 8428}]
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: dizzy-victoria-metrics-server, namespace: dizzy}
    spec:
      selector: {matchLabels: {app: dizzy-victoria-metrics-server}}
      volumeClaimTemplates:
        - metadata: {name: server-volume}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
      template:
        metadata: {labels: {app: dizzy-victoria-metrics-server}}
        spec:
          containers:
            - name: server
              image: localhost/labrig/test-dizzy:1
              command:
                - victoria-metrics
                - -httpListenAddr=:8428
                - -storageDataPath=/storage
                - -opentelemetry.usePrometheusNaming
                - -search.latencyOffset=3s
                - -memory.allowedBytes=64MB
              readinessProbe: {httpGet: {path: /health, port: 8428}, periodSeconds: 1}
              volumeMounts: [{name: server-volume, mountPath: /storage}]

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: dizzy-test-cloud, namespace: openstack}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
    subjects:
      - {kind: ServiceAccount, name: default, namespace: envoy-gateway-system}
      - {kind: ServiceAccount, name: default, namespace: openstack}
  - apiVersion: gateway.networking.k8s.io/v1
    kind: Gateway
    metadata: {name: openstack-gw, namespace: openstack}
    spec:
      listeners: [{hostname: keystone.127-0-0-1.nip.io, tls: {certificateRefs: [{name: keystone-nip-io-tls}]}}]
  - apiVersion: v1
    kind: Service
    metadata:
      name: envoy
      namespace: envoy-gateway-system
      labels: {gateway.envoyproxy.io/owning-gateway-name: openstack-gw}
    spec:
      selector: {app: gateway}
      ports: [{port: 443, targetPort: 8443}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: gateway, namespace: envoy-gateway-system, labels: {app: gateway}}
    spec:
      volumes: [{name: code, configMap: {name: stand-ins}}, {name: tls, secret: {secretName: gateway}}]
      containers:
        - name: envoy
          image: localhost/labrig/test-dizzy:1
          command: [python3, /code/cloud.py, gateway]
          readinessProbe: {tcpSocket: {port: 8443}, periodSeconds: 1}
          volumeMounts: [{name: code, mountPath: /code}, {name: tls, mountPath: /tls}]
        - name: grafana
          image: localhost/labrig/test-dizzy:1
          command: [python3, /code/grafana.py, /code, --listen=0.0.0.0:3000, --datasource=victoriametrics=http://dizzy-victoria-metrics-server.dizzy.svc:8428]
          readinessProbe: {tcpSocket: {port: 3000}, periodSeconds: 1}
          volumeMounts: [{name: code, mountPath: /code}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: keystone, namespace: openstack, labels: {app: controlplane-keystone}}
    spec:
      volumes: [{name: code, configMap: {name: stand-ins}}]
      containers:
        - name: api
          image: localhost/labrig/test-dizzy:1
          command: [python3, /code/cloud.py, keystone]
          readinessProbe: {tcpSocket: {port: 5000}, periodSeconds: 1}
          volumeMounts: [{name: code, mountPath: /code}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: keystone-operator, namespace: keystone-system, labels: {app.kubernetes.io/name: keystone-operator}}
    spec:
      containers:
        - name: manager
          image: localhost/labrig/tools:1
          command:
            - bash
            - -c
            - |
              trap exit TERM
              printf '%s\n' 'go_goroutines 80' 'go_memstats_heap_inuse_bytes 2.4e+07' 'leader_election_master_status{name="keystone"} 1' >/srv/metrics
              httpd -f -p 8080 -h /srv &
              wait
          ports: [{name: metrics, containerPort: 8080}]
          readinessProbe: {tcpSocket: {port: metrics}, periodSeconds: 1}

  - apiVersion: metrics.k8s.io/v1beta1
    kind: PodMetrics
    metadata: {name: keystone, namespace: openstack}
    containers: [{name: api, usage: {cpu: 25000000n, memory: 204800Ki}}]
  - apiVersion: v1
    kind: Secret
    metadata: {name: k-orc-clouds-yaml, namespace: openstack}
  - apiVersion: v1
    kind: Secret
    metadata: {name: controlplane-keystone-admin-credentials, namespace: openstack}
    stringData: {password: the-admins-password}
