apiVersion: v1
kind: Service
metadata:
  name: controlplane-placement
  labels: &labels
    app.kubernetes.io/name: placement
    app.kubernetes.io/instance: controlplane-placement
    app.kubernetes.io/component: api
spec:
  clusterIP: 10.96.0.78
  selector: *labels
  ports:
    - {name: api, port: 8778}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controlplane-placement
  labels: &labels
    app.kubernetes.io/name: placement
    app.kubernetes.io/instance: controlplane-placement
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
        - name: placement-api
          image: localhost/labrig/openstack:1
          imagePullPolicy: Never
          envFrom:
            - secretRef: {name: controlplane-placement-environment}
          env:
            - {name: UWSGI_MODULE, value: "placement.wsgi.api:application"}
            - {name: UWSGI_HTTP_SOCKET, value: ":8778"}
            - {name: OS_PLACEMENT_CONFIG_DIR, value: /config}
          ports:
            - {name: api, containerPort: 8778}
          volumeMounts:
            - {name: config, mountPath: /config}
      volumes:
        - name: config
          configMap: {name: controlplane-placement-config}
