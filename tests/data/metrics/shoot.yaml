# The platform: tests/support/shoot in a pod, as the metrics API and the VPA.
apiVersion: v1
kind: ConfigMap
metadata: {name: quirks, namespace: default}
data: {"on": ""}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: stand-ins}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: default, namespace: kube-system}
  - {kind: ServiceAccount, name: default, namespace: openstack}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: metrics-server, namespace: kube-system}
spec:
  selector: {matchLabels: {app: shoot}}
  template:
    metadata: {labels: {app: shoot}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: shoot
          image: localhost/labrig/test-metrics:1
          command: [python3, -B, -m, shoot]
          workingDir: /code
          readinessProbe: {tcpSocket: {port: 8443}, periodSeconds: 1, failureThreshold: 60}
          volumeMounts: [{name: code, mountPath: /code}, {name: tls, mountPath: /tls}]
      volumes:
        - {name: code, hostPath: {path: /opt/stand-ins}}
        - {name: tls, secret: {secretName: shoot}}
---
apiVersion: v1
kind: Service
metadata: {name: metrics-server, namespace: kube-system}
spec:
  selector: {app: shoot}
  ports: [{port: 443, targetPort: 8443}]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.k8s.io}
spec:
  group: metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {namespace: kube-system, name: metrics-server}
  caBundle: CA_BUNDLE
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: shoot}
webhooks:
  - name: shoot.test.labrig.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 30
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: openstack}}
    clientConfig: {service: {namespace: kube-system, name: metrics-server}, caBundle: CA_BUNDLE}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
      - {apiGroups: [c5c3.io], apiVersions: [v1alpha1], resources: [controlplanes], operations: [UPDATE]}
      - {apiGroups: [autoscaling.k8s.io], apiVersions: [v1], resources: [verticalpodautoscalers], operations: [CREATE]}
---
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: metrics-server, namespace: kube-system}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: metrics-server}
  updatePolicy: {updateMode: InPlaceOrRecreate}
