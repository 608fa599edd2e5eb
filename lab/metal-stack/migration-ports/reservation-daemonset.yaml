# The reservation is lost at a reboot, so the pod idles in order to be started again then.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: migration-port-reservation
  namespace: hypervisor-system
  labels: {app.kubernetes.io/name: migration-port-reservation}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: migration-port-reservation}
  template:
    metadata:
      labels: {app.kubernetes.io/name: migration-port-reservation}
    spec:
      # The sysctl belongs to the host's network, and naming a port's holder takes its processes.
      hostNetwork: true
      hostPID: true
      automountServiceAccountToken: false
      initContainers:
        - name: reserve
          image: docker.io/library/debian
          command: [/bin/bash, -c, reserve.sh]
          securityContext: {privileged: true, runAsUser: 0}
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 64Mi}
      containers:
        - name: hold
          image: docker.io/library/debian
          command: [sleep, infinity]
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            runAsGroup: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 1m, memory: 8Mi}
            limits: {memory: 32Mi}
