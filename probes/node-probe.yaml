# Runs node-probe.sh. labrig adds the name, the node, the image and the command.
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
          # No other container is given the node's /dev/kvm.
          securityContext: {privileged: true}
          volumeMounts:
            - {name: host, mountPath: /host, readOnly: true, recursiveReadOnly: IfPossible}
      volumes:
        - name: host
          hostPath: {path: /, type: Directory}
