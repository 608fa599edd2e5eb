# Where the agent forwards to: Nova's metadata API, or the stand-in for it.
apiVersion: v1
kind: Service
metadata:
  name: controlplane-nova-metadata
  labels: &labels
    app.kubernetes.io/name: nova
    app.kubernetes.io/instance: controlplane-nova
    app.kubernetes.io/component: metadata
spec:
  clusterIP: 10.96.0.75
  selector: *labels
  ports:
    - {name: metadata, port: 8775}
