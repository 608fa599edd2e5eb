# Runs nfs-module-load.sh, which changes the node's kernel. labrig adds the name, the node, the command,
# and the libvirt image of lab/metal-stack/components/libvirt-image.
apiVersion: batch/v1
kind: Job
metadata:
  name: nfs-module-load
  labels: {app.kubernetes.io/name: nfs-module-load}
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels: {app.kubernetes.io/name: nfs-module-load}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # A pod that is deleted midway gets to unload.
      terminationGracePeriodSeconds: 30
      tolerations: [{operator: Exists}]
      containers:
        - name: load
          imagePullPolicy: IfNotPresent
          securityContext: {privileged: true, runAsUser: 0}
          volumeMounts:
            - {name: modules, mountPath: /lib/modules, readOnly: true}
      volumes:
        - name: modules
          hostPath: {path: /lib/modules, type: Directory}
