# What the kube-prometheus-stack chart and its operator would make, around a real Prometheus.
# The test adds the ConfigMaps: `prometheus`, with the jobs and the rules, and the dashboards.
apiVersion: v1
kind: Namespace
metadata:
  name: monitoring
  labels: {apiserver-proxy.networking.gardener.cloud/inject: disable}
  annotations: {chaos-mesh.org/inject: enabled}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/no-provisioner
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: metrics}
spec:
  storageClassName: local
  accessModes: [ReadWriteOnce]
  capacity: {storage: 10Gi}
  hostPath: {path: /srv/metrics, type: DirectoryOrCreate}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: prometheus-kube-prometheus-stack-prometheus, namespace: monitoring}
spec:
  selector: {matchLabels: {app: prometheus}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
  template:
    metadata: {labels: {app: prometheus}}
    spec:
      nodeSelector: {kubernetes.io/hostname: n1}
      terminationGracePeriodSeconds: 1
      containers:
        - name: exporter
          image: localhost/labrig/tools:1
          command: [sh, -c, "trap exit TERM; httpd -f -p 8080 -h /config & wait"]
          volumeMounts: [{name: config, mountPath: /config}]
        - name: prometheus
          image: localhost/labrig/test-metrics:1
          command: [prometheus, --config.file=/config/prometheus.json, --storage.tsdb.path=/data]
          resources: {requests: {memory: 1Gi}, limits: {memory: 2Gi}}
          readinessProbe: {httpGet: {path: /-/ready, port: 9090}, periodSeconds: 1, failureThreshold: 60}
          volumeMounts: [{name: config, mountPath: /config}, {name: data, mountPath: /data}]
      volumes: [{name: config, configMap: {name: prometheus}}]
---
apiVersion: v1
kind: Service
metadata: {name: kube-prometheus-stack-prometheus, namespace: monitoring}
spec:
  selector: {app: prometheus}
  ports: [{port: 9090}]
---
apiVersion: v1
kind: Secret
metadata: {name: kube-prometheus-stack-grafana, namespace: monitoring}
stringData: {admin-user: admin, admin-password: prom-operator}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kube-prometheus-stack-grafana, namespace: monitoring}
spec:
  selector: {matchLabels: {app: grafana}}
  template:
    metadata: {labels: {app: grafana}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: grafana
          image: localhost/labrig/test-metrics:1
          command: [python3, /code/grafana.py, /dashboards, --listen=0.0.0.0:3000, --password=prom-operator]
          readinessProbe: {httpGet: {path: /api/health, port: 3000}, periodSeconds: 1, failureThreshold: 60}
          volumeMounts: [{name: code, mountPath: /code}, {name: dashboards, mountPath: /dashboards}]
      volumes:
        - {name: code, hostPath: {path: /opt/stand-ins}}
        - name: dashboards
          projected:
            sources: [configMap: {name: hypervisor-operator-dashboard}, configMap: {name: keystone-operator-dashboard}]
---
apiVersion: v1
kind: Service
metadata: {name: kube-prometheus-stack-grafana, namespace: monitoring}
spec:
  selector: {app: grafana}
  ports: [{port: 80, targetPort: 3000}]
---
apiVersion: v1
kind: Service
metadata: {name: kube-prometheus-stack-kubelet, namespace: kube-system}
spec: {clusterIP: None}
---
apiVersion: v1
kind: Namespace
metadata: {name: openstack}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: hypervisor-operator, namespace: openstack}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: openstack-hypervisor-operator-operator-alerts, namespace: openstack}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: openstack-hypervisor-operator-eviction-alerts, namespace: openstack}
