apiVersion: v1
kind: Service
metadata:
  name: controlplane-keystone
  labels: &labels
    app.kubernetes.io/name: keystone
    app.kubernetes.io/instance: controlplane-keystone
    app.kubernetes.io/component: api
spec:
  clusterIP: 10.96.0.50
  selector: *labels
  ports:
    - {name: api, port: 5000}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: controlplane-keystone
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: keystone, app.kubernetes.io/component: api}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controlplane-keystone
  labels: &labels
    app.kubernetes.io/name: keystone
    app.kubernetes.io/instance: controlplane-keystone
    app.kubernetes.io/component: api
spec:
  replicas: 1
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      initContainers:
        - name: bootstrap
          image: localhost/labrig/openstack:1
          imagePullPolicy: Never
          command: [keystone-manage, --config-file, /config/keystone.conf, bootstrap]
          envFrom:
            - secretRef: {name: controlplane-keystone-environment}
          env:
            - name: OS_BOOTSTRAP_PASSWORD
              valueFrom: {secretKeyRef: {name: controlplane-passwords, key: ADMIN_PASSWORD}}
            - {name: OS_BOOTSTRAP_REGION_ID, value: RegionOne}
            - {name: OS_BOOTSTRAP_PUBLIC_URL, value: "http://10.96.0.50:5000/v3"}
            - {name: OS_BOOTSTRAP_INTERNAL_URL, value: "http://10.96.0.50:5000/v3"}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: keys, mountPath: /keys}
      containers:
        - name: keystone-api
          image: localhost/labrig/openstack:1
          imagePullPolicy: Never
          envFrom:
            - secretRef: {name: controlplane-keystone-environment}
          env:
            - {name: UWSGI_MODULE, value: "keystone.wsgi.api:application"}
            - {name: UWSGI_HTTP_SOCKET, value: ":5000"}
            - {name: OS_KEYSTONE_CONFIG_DIR, value: /config}
          ports:
            - {name: api, containerPort: 5000}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: keys, mountPath: /keys}
      volumes:
        - name: config
          configMap: {name: controlplane-keystone-config}
        - name: keys
          secret: {secretName: controlplane-keystone-keys, defaultMode: 0400}
