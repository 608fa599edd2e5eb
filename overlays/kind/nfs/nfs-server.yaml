# NFS-Ganesha with the shares /volumes and /backups. Whoever reaches port 2049 is root on them: for labs only.
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: nfs-server-exports, namespace: openstack}
spec:
  storageClassName: standard
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 5Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: nfs-server
  namespace: openstack
  labels: {app.kubernetes.io/name: nfs-server}
spec:
  selector: {app.kubernetes.io/name: nfs-server}
  ports: [{name: nfs, port: 2049, protocol: TCP}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nfs-server
  namespace: openstack
  labels: {app.kubernetes.io/name: nfs-server}
spec:
  replicas: 1
  # Two servers must never share the claim.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: nfs-server}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nfs-server}
    spec:
      automountServiceAccountToken: false
      volumes:
        - {name: claim, persistentVolumeClaim: {claimName: nfs-server-exports}}
      initContainers:
        - name: prepare-exports
          image: ghcr.io/kubernetes-sigs/nfs-ganesha
          command: [/bin/sh, -c, prepare-exports.sh, prepare-exports, /claim]
          volumeMounts: [{name: claim, mountPath: /claim}]
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 64Mi}
      containers:
        - name: nfs-server
          image: ghcr.io/kubernetes-sigs/nfs-ganesha
          command: [/bin/sh, -c, serve.sh]
          # File handles carry the filesystem's UUID, which Ganesha reads from the device node.
          securityContext: {privileged: true}
          ports: [{name: nfs, containerPort: 2049, protocol: TCP}]
          readinessProbe: {tcpSocket: {port: nfs}, periodSeconds: 5}
          livenessProbe: {tcpSocket: {port: nfs}, initialDelaySeconds: 10, failureThreshold: 6}
          volumeMounts:
            - {name: claim, subPath: exports, mountPath: /exports}
            - {name: claim, subPath: ganesha, mountPath: /var/lib/nfs/ganesha}
          resources:
            requests: {cpu: 50m, memory: 640Mi}
            limits: {memory: 1Gi}
