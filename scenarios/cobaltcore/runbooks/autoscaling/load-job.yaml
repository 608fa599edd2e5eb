# The token load. horizontal.rhai adds the image and the command.
apiVersion: batch/v1
kind: Job
metadata: {name: autoscaling-keystone-loadgen, namespace: openstack}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: load
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: clouds, mountPath: /etc/openstack, readOnly: true}]
      volumes:
        - name: clouds
          secret: {secretName: k-orc-clouds-yaml}
