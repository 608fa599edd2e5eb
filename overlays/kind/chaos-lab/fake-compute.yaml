# A nova-compute whose servers are only records. Its labels match no selector of the Nova operator.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controlplane-fake-compute
  labels: &labels {app.kubernetes.io/name: nova-fake-compute, app.kubernetes.io/instance: controlplane-nova}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: *labels}
  template:
    metadata: {labels: *labels}
    spec:
      nodeSelector: {openstack.c5c3.io/chassis: "true"}
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 42424, seccompProfile: {type: RuntimeDefault}}
      volumes:
        - {name: published, secret: {secretName: controlplane-nova-compute-config}}
        - {name: fake, configMap: {name: controlplane-fake-compute}}
      containers:
        - name: nova-compute
          image: ghcr.io/c5c3/nova:2026.1
          command: [nova-compute, --config-file=/etc/nova/compute-config/nova-compute.conf, --config-file=/fake/fake.conf]
          env:
            # Neutron binds a port only on a host that has a chassis of the same name.
            - {name: OS_DEFAULT__HOST, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - name: OS_DEFAULT__TRANSPORT_URL
              valueFrom: {secretKeyRef: {name: controlplane-nova-compute-config, key: transport_url}}
            - name: OS_KEYSTONE_AUTHTOKEN__PASSWORD
              valueFrom: &password {secretKeyRef: {name: controlplane-nova-compute-config, key: password}}
            - {name: OS_SERVICE_USER__PASSWORD, valueFrom: *password}
            - {name: OS_PLACEMENT__PASSWORD, valueFrom: *password}
            - {name: OS_NEUTRON__PASSWORD, valueFrom: *password}
            - {name: OS_CINDER__PASSWORD, valueFrom: *password}
          volumeMounts:
            - {name: published, mountPath: /etc/nova/compute-config}
            - {name: fake, mountPath: /fake}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 768Mi}}
