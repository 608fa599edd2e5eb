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
            - name: UWSGI_PROCESSES
              valueFrom: {configMapKeyRef: {name: lab-endpoints, key: NEUTRON_WORKERS}}
            - {name: OS_DEFAULT__API_WORKERS, value: $(UWSGI_PROCESSES)}
            - {name: OS_NEUTRON_CONFIG_DIR, value: /config}
            - {name: OS_NEUTRON_CONFIG_FILES, value: neutron.conf}
          ports:
            - {name: api, containerPort: 9696}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controlplane-neutron-ovn-maintenance-worker
  labels: &labels
    app.kubernetes.io/name: neutron
    app.kubernetes.io/instance: controlplane-neutron
    app.kubernetes.io/component: ovn-maintenance-worker
spec:
  replicas: 1
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: ovn-maintenance-worker
          image: localhost/labrig/openstack:1
          imagePullPolicy: Never
          command: [neutron-ovn-maintenance-worker, --config-file, /config/neutron.conf]
          envFrom:
            - secretRef: {name: controlplane-neutron-environment}
          env: []
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controlplane-neutron-periodic-workers
  labels: &labels
    app.kubernetes.io/name: neutron
    app.kubernetes.io/instance: controlplane-neutron
    app.kubernetes.io/component: periodic-workers
spec:
  replicas: 1
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: periodic-workers
          image: localhost/labrig/openstack:1
          imagePullPolicy: Never
          command: [neutron-periodic-workers, --config-file, /config/neutron.conf]
          envFrom:
            - secretRef: {name: controlplane-neutron-environment}
          env: []
