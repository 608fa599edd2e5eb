apiVersion: v1
kind: Service
metadata:
  name: controlplane-ovn-nb
  labels: {app.kubernetes.io/component: nb}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: nb}
  ports:
    - {name: client, port: 6641}
---
apiVersion: v1
kind: Service
metadata:
  name: controlplane-ovn-nb-0
  labels: {app.kubernetes.io/component: nb}
spec:
  clusterIP: 10.96.0.41
  selector: {statefulset.kubernetes.io/pod-name: controlplane-ovn-nb-0}
  ports:
    - {name: client, port: 6641}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: controlplane-ovn-nb
  labels: {app.kubernetes.io/component: nb}
spec:
  serviceName: controlplane-ovn-nb
  replicas: 1
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/component: nb}
  template:
    metadata:
      labels: {app.kubernetes.io/component: nb}
    spec:
      containers:
        - name: ovsdb
          image: localhost/labrig/ovn:1
          imagePullPolicy: Never
          command: [sh, /scripts/database.sh, nb, "6641"]
          envFrom:
            - configMapRef: {name: lab-endpoints}
          ports:
            - {name: client, containerPort: 6641}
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
