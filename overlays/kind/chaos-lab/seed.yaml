# Runs seed.py as K-ORC's admin. Nova's image has the OpenStack SDK, and is on the node already.
apiVersion: batch/v1
kind: Job
metadata: {name: chaos-lab-seed}
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 42424, seccompProfile: {type: RuntimeDefault}}
      volumes:
        - {name: script, configMap: {name: chaos-lab-seed}}
        - {name: clouds, secret: {secretName: k-orc-clouds-yaml}}
      containers:
        - name: seed
          image: ghcr.io/c5c3/nova:2026.1
          command: [python3, /script/seed.py]
          env: [{name: OS_CLOUD, value: admin}, {name: HOME, value: /tmp}]
          volumeMounts:
            - {name: script, mountPath: /script}
            - {name: clouds, mountPath: /etc/openstack}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          resources: {requests: {cpu: 50m, memory: 128Mi}}
