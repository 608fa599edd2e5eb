# A directory for each run, kept after its Job is gone.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: dizzy-soak-reports, namespace: dizzy}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 5Gi}}
