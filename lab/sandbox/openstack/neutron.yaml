apiVersion: v1
kind: Service
metadata:
  name: controlplane-neutron
  labels: &labels
    app.kubernetes.io/name: neutron
    app.kubernetes.io/instance: controlplane-neutron
    app.kubernetes.io/component: api
spec:
  clusterIP: 10.96.0.96
  selector: *labels
  ports:
    - {name: api, port: 9696}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controlplane-neutron
  labels: &labels
    app.kubernetes.io/name: neutron
    app.kubernetes.io/instance: controlplane-neutron
    app.kubernetes.io/component: api
spec:
  replicas: 1
  # Two pods would share one `host`.
  strategy: {type: Recreate}
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: neutron-api
          image: localhost/labrig/openstack:1
          imagePullPolicy: Never
          envFrom:
            - secretRef: {name: controlplane-neutron-environment}
          env:
            - {name: UWSGI_MODULE, value: "neutron_api:application"}
            - {name: UWSGI_PYTHONPATH, value: /config}
            - {name: UWSGI_HTTP_SOCKET, value: ":9696"}
            - {name: OS_NEUTRON_CONFIG_DIR, value: /config}
            - {name: OS_NEUTRON_CONFIG_FILES, value: neutron.conf}
            - name: OS_OVN__OVN_NB_CONNECTION
              valueFrom: {configMapKeyRef: {name: lab-endpoints, key: OVN_NB_CONNECTION}}
            - name: OS_OVN__OVN_SB_CONNECTION
              valueFrom: {configMapKeyRef: {name: lab-endpoints, key: OVN_SB_CONNECTION}}
          ports:
            - {name: api, containerPort: 9696}
          volumeMounts:
            - {name: config, mountPath: /config}
      volumes:
        - name: config
          configMap: {name: controlplane-neutron-config}
