# Runs node-probe.sh. labrig adds the name, the node and the command. The port check uses this image too.
apiVersion: batch/v1
kind: Job
metadata:
  name: node-probe
  labels: {app.kubernetes.io/name: node-probe}
spec:
  backoffLimit: 0
  # For the Job of a run that was killed.
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels: {app.kubernetes.io/name: node-probe}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      tolerations: [{operator: Exists}]
      containers:
        - name: probe
          image: docker.io/library/debian:bookworm-slim@sha256:3783cc01769c7b2b1b83a5c5ad96c815348e28ed7da68e2e3687004faa906251
          # No other container is given the node's /dev/kvm.
          securityContext: {privileged: true}
          volumeMounts:
            - {name: host, mountPath: /host, readOnly: true, recursiveReadOnly: IfPossible}
      volumes:
        - name: host
          hostPath: {path: /, type: Directory}
