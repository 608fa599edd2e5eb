# Ceph's toolbox, and an NFS server that only holds its port. The hub has the data of both.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rook-ceph-tools, namespace: rook-ceph}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: rook-ceph-tools}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rook-ceph-tools}
    spec:
      terminationGracePeriodSeconds: 1
      nodeName: n1
      containers:
        - name: toolbox
          image: localhost/labrig/tools:1
          env: [{name: PATH, value: "/opt/stand-ins/runbook_lab/bin:/usr/bin"}]
          volumeMounts:
            - {name: stand-ins, mountPath: /opt/stand-ins}
            - {name: store, mountPath: /store}
      volumes:
        - {name: stand-ins, hostPath: {path: /opt/stand-ins}}
        - {name: store, hostPath: {path: /var/lib/stand-ins, type: DirectoryOrCreate}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: nfs-server, namespace: openstack}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: nfs-server}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nfs-server}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: nfs-server
          image: localhost/labrig/tools:1
          command: [httpd, -f, -p, "2049"]
---
apiVersion: v1
kind: Service
metadata: {name: nfs-server, namespace: openstack}
spec:
  clusterIP: 10.96.0.49
  selector: {app.kubernetes.io/name: nfs-server}
  ports: [{name: nfs, port: 2049}]
