apiVersion: v1
kind: Service
metadata:
  name: controlplane-nova
  labels: &labels
    app.kubernetes.io/name: nova
    app.kubernetes.io/instance: controlplane-nova
    app.kubernetes.io/component: api
spec:
  clusterIP: 10.96.0.74
  selector: *labels
  ports:
    - {name: api, port: 8774}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controlplane-nova
  labels: &labels
    app.kubernetes.io/name: nova
    app.kubernetes.io/instance: controlplane-nova
    app.kubernetes.io/component: api
spec:
  replicas: 1
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: nova-api
          image: localhost/labrig/openstack:1
          imagePullPolicy: Never
          envFrom:
            - secretRef: {name: controlplane-nova-environment}
          env:
            - {name: UWSGI_MODULE, value: "nova.wsgi.osapi_compute:application"}
            - {name: UWSGI_HTTP_SOCKET, value: ":8774"}
            - {name: OS_NOVA_CONFIG_DIR, value: /config}
            - {name: OS_NOVA_CONFIG_FILES, value: "/opt/openstack/etc/nova/api-paste.ini;nova.conf"}
          ports:
            - {name: api, containerPort: 8774}
          volumeMounts:
            - {name: config, mountPath: /config}
      volumes:
        - name: config
          configMap: {name: controlplane-nova-config}
---
# Its Service is in ../metadata/agent.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controlplane-nova-metadata
  labels: &labels
    app.kubernetes.io/name: nova
    app.kubernetes.io/instance: controlplane-nova
    app.kubernetes.io/component: metadata
spec:
  replicas: 1
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: nova-metadata
          image: localhost/labrig/openstack:1
          imagePullPolicy: Never
          envFrom:
            - secretRef: {name: controlplane-nova-environment}
          env:
            - {name: UWSGI_MODULE, value: "nova.wsgi.metadata:application"}
            - {name: UWSGI_HTTP_SOCKET, value: ":8775"}
            - {name: OS_NOVA_CONFIG_DIR, value: /config}
            - {name: OS_NOVA_CONFIG_FILES, value: "/opt/openstack/etc/nova/api-paste.ini;nova.conf"}
            - name: OS_NEUTRON__METADATA_PROXY_SHARED_SECRET
              valueFrom: {secretKeyRef: {name: controlplane-nova-metadata-secret, key: shared_secret}}
          ports:
            - {name: api, containerPort: 8775}
          volumeMounts:
            - {name: config, mountPath: /config}
      volumes:
        - name: config
          configMap: {name: controlplane-nova-config}
