apiVersion: v1
kind: Service
metadata:
  name: controlplane-nova-metadata
  labels: {app.kubernetes.io/name: labrig-nova-stand-in}
spec:
  clusterIP: 10.96.0.75
  selector: {app.kubernetes.io/name: labrig-nova-stand-in}
  ports:
    - {name: metadata, port: 8775}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controlplane-nova-metadata
  labels: {app.kubernetes.io/name: labrig-nova-stand-in}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: labrig-nova-stand-in}
  template:
    metadata:
      labels: {app.kubernetes.io/name: labrig-nova-stand-in}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: metadata
          image: localhost/labrig/ovn:1
          imagePullPolicy: Never
          command: [python3, /scripts/nova_stand_in.py]
          env:
            - name: OS_NEUTRON__METADATA_PROXY_SHARED_SECRET
              valueFrom: {secretKeyRef: {name: controlplane-nova-metadata-secret, key: shared_secret}}
          ports:
            - {name: metadata, containerPort: 8775}
          readinessProbe:
            tcpSocket: {port: metadata}
            periodSeconds: 1
            timeoutSeconds: 5
          volumeMounts:
            - {name: scripts, mountPath: /scripts}
      volumes:
        - name: scripts
          configMap: {name: controlplane-nova-metadata-stand-in}
