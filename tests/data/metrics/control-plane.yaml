# A ControlPlane with the two APIs that the autoscaling run uses, under the operators' names and labels.
apiVersion: v1
kind: Namespace
metadata: {name: openstack}
---
apiVersion: c5c3.io/v1alpha1
kind: ControlPlane
metadata: {name: controlplane, namespace: openstack}
spec: {sizing: {profile: Minimal}}
---
apiVersion: placement.openstack.c5c3.io/v1alpha1
kind: Placement
metadata: {name: controlplane-placement, namespace: openstack}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: controlplane-placement, namespace: openstack}
spec:
  selector:
    matchLabels: &labels {app.kubernetes.io/name: placement, app.kubernetes.io/instance: controlplane-placement}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: placement-api
          image: localhost/labrig/tools:1
          resources: {requests: {cpu: 15m, memory: 368Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: controlplane-keystone, namespace: openstack}
spec:
  selector:
    matchLabels: &labels {app.kubernetes.io/name: keystone, app.kubernetes.io/instance: controlplane-keystone}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: keystone
          image: localhost/labrig/test-metrics:1
          command: [python3, -B, -m, shoot.keystone]
          workingDir: /code
          resources: {requests: {cpu: 15m}}
          readinessProbe: {tcpSocket: {port: 5000}, periodSeconds: 1, failureThreshold: 60}
          volumeMounts: [{name: code, mountPath: /code}]
      volumes: [{name: code, hostPath: {path: /opt/stand-ins}}]
---
apiVersion: v1
kind: Service
metadata: {name: controlplane-keystone, namespace: openstack}
spec:
  clusterIP: 10.96.0.50
  selector: {app.kubernetes.io/name: keystone}
  ports: [{port: 5000}]
---
apiVersion: v1
kind: Secret
metadata: {name: k-orc-clouds-yaml, namespace: openstack}
stringData:
  clouds.yaml: |
    clouds:
      admin:
        auth_type: v3applicationcredential
        auth: {auth_url: "http://10.96.0.50:5000/v3", application_credential_id: the-id, application_credential_secret: the-credential-secret}
---
# What a CronJob leaves behind. It keeps the HPA from scaling in to one replica.
apiVersion: v1
kind: Pod
metadata:
  name: fernet-rotate
  namespace: openstack
  labels: {app.kubernetes.io/name: keystone, app.kubernetes.io/instance: controlplane-keystone, job-name: fernet-rotate}
spec:
  restartPolicy: Never
  containers:
    - {name: rotate, image: "localhost/labrig/tools:1", command: ["true"], resources: {requests: {cpu: 15m}}}
