apiVersion: v1
kind: Service
metadata:
  name: controlplane-mariadb
  labels: &labels
    app.kubernetes.io/name: mariadb
    app.kubernetes.io/instance: controlplane-mariadb
    app.kubernetes.io/component: database
spec:
  clusterIP: 10.96.0.33
  selector: *labels
  ports:
    - {name: client, port: 3306}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: controlplane-mariadb
  labels: &labels
    app.kubernetes.io/name: mariadb
    app.kubernetes.io/instance: controlplane-mariadb
    app.kubernetes.io/component: database
spec:
  serviceName: controlplane-mariadb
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
        - name: mariadb
          image: localhost/labrig/openstack:1
          imagePullPolicy: Never
          command: [sh, /scripts/mariadb.sh]
          env:
            - name: PASSWORD
              valueFrom: {secretKeyRef: {name: controlplane-passwords, key: DATABASE_PASSWORD}}
          ports:
            - {name: client, containerPort: 3306}
          startupProbe:
            tcpSocket: {port: client}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 600
          volumeMounts:
            - {name: data, mountPath: /var/lib/mysql}
            - {name: scripts, mountPath: /scripts}
      volumes:
        - name: data
          hostPath: {path: /var/lib/controlplane-mariadb, type: DirectoryOrCreate}
        - name: scripts
          configMap: {name: controlplane-scripts}
