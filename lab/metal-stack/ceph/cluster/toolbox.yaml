# The ceph and rbd commands as the cluster's admin: kubectl -n rook-ceph exec deploy/rook-ceph-tools -- ceph status
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rook-ceph-tools
  namespace: rook-ceph
  labels: {app: rook-ceph-tools}
spec:
  replicas: 1
  selector:
    matchLabels: {app: rook-ceph-tools}
  template:
    metadata:
      labels: {app: rook-ceph-tools}
    spec:
      automountServiceAccountToken: false
      volumes:
        - {name: config, emptyDir: {medium: Memory}}
        - name: rook
          projected:
            sources:
              - configMap: {name: rook-ceph-mon-endpoints, items: [{key: data, path: monitors}]}
              - secret: {name: rook-ceph-mon, items: [{key: ceph-username, path: user}, {key: ceph-secret, path: key}]}
      containers:
        - name: rook-ceph-tools
          # The kustomization puts in the cluster's image and the script.
          image: quay.io/ceph/ceph
          command: [/bin/bash, -c, toolbox.sh]
          volumeMounts:
            - {name: config, mountPath: /etc/ceph}
            - {name: rook, mountPath: /etc/rook, readOnly: true}
          securityContext:
            runAsNonRoot: true
            runAsUser: 2016
            runAsGroup: 2016
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 256Mi}
