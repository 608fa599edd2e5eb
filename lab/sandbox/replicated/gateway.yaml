# TLS in front of Nova's metadata API, as an agent on a compute cluster meets it.
apiVersion: v1
kind: Service
metadata:
  name: controlplane-metadata-gateway
spec:
  clusterIP: 10.96.0.77
  selector: {app.kubernetes.io/name: metadata-gateway}
  ports:
    - {name: https, port: 8775}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controlplane-metadata-gateway
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: metadata-gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: metadata-gateway}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: haproxy
          image: localhost/labrig/ovn:1
          imagePullPolicy: Never
          command: [haproxy, -f, /config/haproxy.cfg]
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: tls, mountPath: /tls}
      volumes:
        - name: config
          configMap: {name: controlplane-metadata-gateway}
        - name: tls
          secret: {secretName: controlplane-metadata-gateway-tls}
