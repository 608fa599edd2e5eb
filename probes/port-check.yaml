# Runs port-listener.pl or port-client.pl. labrig adds the name, the role, the node, the image and the command.
apiVersion: v1
kind: Pod
metadata:
  name: lab-node-ports
  labels: {app.kubernetes.io/name: lab-node-ports}
spec:
  hostNetwork: true
  restartPolicy: Never
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 1
  tolerations: [{operator: Exists}]
  containers:
    - name: check
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
