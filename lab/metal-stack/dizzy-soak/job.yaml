# A template. Whatever starts a soak fills in dizzy's image tag, and first writes the Secret and the three ConfigMaps.
# The runner is scenarios/cobaltcore/lib/dizzy_soak/runner.sh, which expects these mounts.
apiVersion: batch/v1
kind: Job
metadata: {name: dizzy-soak, namespace: dizzy}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: dizzy-soak
      # Time for dizzy to clean up and report, within a teardown's 600 seconds.
      terminationGracePeriodSeconds: 540
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        fsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: tools, emptyDir: {}}
        - {name: runner, configMap: {name: dizzy-soak-runner}}
        - {name: scenario, configMap: {name: dizzy-soak-scenario}}
        - {name: clouds, secret: {secretName: dizzy-soak-clouds, defaultMode: 288}} # 0440
        - {name: reports, persistentVolumeClaim: {claimName: dizzy-soak-reports}}
      initContainers:
        - name: dizzy
          image: ghcr.io/b42labs/dizzy:DIZZY_VERSION
          command: [cp, /usr/local/bin/dizzy, /tools/]
          volumeMounts: [{name: tools, mountPath: /tools}]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          resources: {requests: {cpu: 10m, memory: 16Mi}}
      containers:
        - name: runner
          image: docker.io/alpine/k8s:1.35.9@sha256:b9cb6db0091a2327c0a56ecda69d37fa830c7a96ea669e7382b3ee778aa07a24
          command: [bash, /runner/dizzy-soak-runner.sh]
          env: [{name: HOME, value: /tmp}]
          envFrom: [{configMapRef: {name: dizzy-soak-config}}]
          volumeMounts:
            - {name: tools, mountPath: /tools}
            - {name: reports, mountPath: /reports}
            - {name: runner, mountPath: /runner, readOnly: true}
            - {name: scenario, mountPath: /scenario, readOnly: true}
            - {name: clouds, mountPath: /etc/openstack, readOnly: true}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          resources: {requests: {cpu: 100m, memory: 256Mi}}
