apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: lab-guest
  namespace: openstack
spec:
  template:
    spec:
      containers:
        - name: guest
          env:
            - name: ADMIN_PASSWORD
              valueFrom: {secretKeyRef: {name: controlplane-passwords, key: ADMIN_PASSWORD}}
