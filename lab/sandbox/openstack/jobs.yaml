apiVersion: batch/v1
kind: Job
metadata:
  name: controlplane-catalog
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: catalog
          image: localhost/labrig/openstack:1
          imagePullPolicy: Never
          command: [python3, /scripts/catalog.py]
          envFrom:
            - secretRef: {name: controlplane-passwords}
          volumeMounts:
            - {name: scripts, mountPath: /scripts}
      volumes:
        - name: scripts
          configMap: {name: controlplane-scripts}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: controlplane-fixtures
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: fixtures
          image: localhost/labrig/openstack:1
          imagePullPolicy: Never
          command: [python3, /scripts/fixtures.py]
          envFrom:
            - secretRef: {name: controlplane-passwords}
          volumeMounts:
            - {name: scripts, mountPath: /scripts}
      volumes:
        - name: scripts
          configMap: {name: controlplane-scripts}
