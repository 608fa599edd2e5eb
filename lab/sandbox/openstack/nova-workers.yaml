# These serve no port. Each has started once it is connected to RabbitMQ, whose port is 1628 in hex.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controlplane-nova-conductor
  labels: &labels
    app.kubernetes.io/name: nova
    app.kubernetes.io/instance: controlplane-nova
    app.kubernetes.io/component: conductor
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
        - name: nova-conductor
          image: localhost/labrig/openstack:1
          imagePullPolicy: Never
          command: [nova-conductor, --config-file, /config/nova.conf]
          envFrom:
            - secretRef: {name: controlplane-nova-environment}
          startupProbe:
            exec:
              command: [grep, -q, ":1628 01", /proc/net/tcp]
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 600
          volumeMounts:
            - {name: config, mountPath: /config}
      volumes:
        - name: config
          configMap: {name: controlplane-nova-config}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controlplane-nova-scheduler
  labels: &labels
    app.kubernetes.io/name: nova
    app.kubernetes.io/instance: controlplane-nova
    app.kubernetes.io/component: scheduler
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
        - name: nova-scheduler
          image: localhost/labrig/openstack:1
          imagePullPolicy: Never
          command: [nova-scheduler, --config-file, /config/nova.conf]
          envFrom:
            - secretRef: {name: controlplane-nova-environment}
          startupProbe:
            exec:
              command: [grep, -q, ":1628 01", /proc/net/tcp]
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 600
          volumeMounts:
            - {name: config, mountPath: /config}
      volumes:
        - name: config
          configMap: {name: controlplane-nova-config}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: controlplane-nova-compute
  labels: &labels
    app.kubernetes.io/name: nova
    app.kubernetes.io/instance: controlplane-nova
    app.kubernetes.io/component: compute
spec:
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      nodeSelector: {openstack.c5c3.io/chassis: "true"}
      terminationGracePeriodSeconds: 1
      containers:
        - name: nova-compute
          image: localhost/labrig/openstack:1
          imagePullPolicy: Never
          command: [nova-compute, --config-file, /config/nova.conf]
          envFrom:
            - secretRef: {name: controlplane-nova-compute-environment}
          env:
            # Neutron binds a port only on a host that is the hostname of a chassis.
            - name: OS_DEFAULT__HOST
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          startupProbe:
            exec:
              command: [grep, -q, ":1628 01", /proc/net/tcp]
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 600
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: state, mountPath: /var/lib/nova}
      volumes:
        - name: config
          configMap: {name: controlplane-nova-config}
        # Holds the compute node's UUID, which a new pod must find again.
        - name: state
          hostPath: {path: /var/lib/controlplane-nova-compute, type: DirectoryOrCreate}
