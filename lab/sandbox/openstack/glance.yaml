apiVersion: v1
kind: Service
metadata:
  name: controlplane-glance
  labels: &labels
    app.kubernetes.io/name: glance
    app.kubernetes.io/instance: controlplane-glance
    app.kubernetes.io/component: api
spec:
  clusterIP: 10.96.0.92
  selector: *labels
  ports:
    - {name: api, port: 9292}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controlplane-glance
  labels: &labels
    app.kubernetes.io/name: glance
    app.kubernetes.io/instance: controlplane-glance
    app.kubernetes.io/component: api
spec:
  replicas: 1
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      # Where its files are.
      nodeSelector: {kubernetes.io/hostname: n1}
      containers:
        - name: glance-api
          image: localhost/labrig/openstack:1
          imagePullPolicy: Never
          envFrom:
            - secretRef: {name: controlplane-glance-environment}
          env:
            - {name: UWSGI_MODULE, value: "glance.wsgi.api:application"}
            - {name: UWSGI_HTTP_SOCKET, value: ":9292"}
            - {name: OS_GLANCE_CONFIG_DIR, value: /config}
          ports:
            - {name: api, containerPort: 9292}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: images, mountPath: /var/lib/glance}
      volumes:
        - name: config
          configMap: {name: controlplane-glance-config}
        - name: images
          hostPath: {path: /var/lib/controlplane-glance, type: DirectoryOrCreate}
