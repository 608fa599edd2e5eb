# Only the load is privileged. The pod then idles, so that a reboot runs the load again.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: module-loader}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      tolerations: [{operator: Exists}]
      volumes:
        - {name: modules, hostPath: {path: /lib/modules}}
      initContainers:
        - name: load
          image: ghcr.io/c5c3/libvirt
          imagePullPolicy: IfNotPresent
          command: [/bin/bash, -c, load.sh]
          securityContext: {privileged: true, runAsUser: 0, readOnlyRootFilesystem: true}
          volumeMounts: [{name: modules, mountPath: /lib/modules, readOnly: true}]
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 64Mi}
      containers:
        - name: hold
          image: ghcr.io/c5c3/libvirt
          imagePullPolicy: IfNotPresent
          command: [/bin/bash, -c, "trap exit TERM; sleep infinity & wait"]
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
