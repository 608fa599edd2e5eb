apiVersion: v1
kind: Service
metadata:
  name: controlplane-ovn-sb
  labels: {app.kubernetes.io/component: sb}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: sb}
  ports:
    - {name: client, port: 6642}
---
apiVersion: v1
kind: Service
metadata:
  name: controlplane-ovn-sb-0
  labels: {app.kubernetes.io/component: sb}
spec:
  clusterIP: 10.96.0.42
  selector: {statefulset.kubernetes.io/pod-name: controlplane-ovn-sb-0}
  ports:
    - {name: client, port: 6642}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: controlplane-ovn-sb
  labels: {app.kubernetes.io/component: sb}
spec:
  serviceName: controlplane-ovn-sb
  replicas: 1
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/component: sb}
  template:
    metadata:
      labels: {app.kubernetes.io/component: sb}
    spec:
      containers:
        - name: ovsdb
          image: localhost/labrig/ovn:1
          imagePullPolicy: Never
          command: [sh, /scripts/database.sh, sb, "6642"]
          envFrom:
            - configMapRef: {name: lab-endpoints}
          ports:
            - {name: client, containerPort: 6642}
          readinessProbe:
            tcpSocket: {port: client}
            periodSeconds: 1
            timeoutSeconds: 5
          volumeMounts:
            - {name: db, mountPath: /var/lib/ovn}
            - {name: scripts, mountPath: /scripts}
            - {name: tls, mountPath: /etc/ovn/tls}
      volumes:
        - name: tls
          secret: {secretName: controlplane-ovn-tls}
        - name: scripts
          configMap: {name: controlplane-ovn-central-scripts}
  volumeClaimTemplates:
    - metadata: {name: db}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
