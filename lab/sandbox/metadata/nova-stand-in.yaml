# Under the name and labels of Nova's metadata API, so that a fault finds either.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controlplane-nova-metadata
  labels: &labels
    app.kubernetes.io/name: nova
    app.kubernetes.io/instance: controlplane-nova
    app.kubernetes.io/component: metadata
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
        - name: nova-metadata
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
