apiVersion: v1
kind: Service
metadata:
  name: controlplane-rabbitmq
  labels: &labels
    app.kubernetes.io/name: rabbitmq
    app.kubernetes.io/instance: controlplane-rabbitmq
    app.kubernetes.io/component: messaging
spec:
  clusterIP: 10.96.0.56
  selector: *labels
  ports:
    - {name: client, port: 5672}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: controlplane-rabbitmq
  labels: &labels
    app.kubernetes.io/name: rabbitmq
    app.kubernetes.io/instance: controlplane-rabbitmq
    app.kubernetes.io/component: messaging
spec:
  serviceName: controlplane-rabbitmq
  replicas: 1
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: rabbitmq
          image: localhost/labrig/openstack:1
          imagePullPolicy: Never
          command: [sh, /scripts/rabbitmq.sh]
          env:
            - name: PASSWORD
              valueFrom: {secretKeyRef: {name: controlplane-passwords, key: MESSAGING_PASSWORD}}
          ports:
            - {name: client, containerPort: 5672}
          startupProbe:
            tcpSocket: {port: client}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 600
          volumeMounts:
            - {name: scripts, mountPath: /scripts}
      volumes:
        - name: scripts
          configMap: {name: controlplane-scripts}
