apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: lab-metadata-agent-metadata-agent
  labels: &labels
    app.kubernetes.io/name: neutronmetadataagent
    app.kubernetes.io/instance: lab-metadata-agent
    app.kubernetes.io/component: metadata-agent
spec:
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      nodeSelector: {openstack.c5c3.io/chassis: "true"}
      hostNetwork: true
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: wait-for-chassis
          image: localhost/labrig/ovn:1
          imagePullPolicy: Never
          command: [sh, /scripts/wait-for-chassis.sh]
          env:
            - name: OVN_SB_CONNECTION
              valueFrom: {configMapKeyRef: {name: lab-endpoints, key: OVN_SB_CONNECTION}}
          securityContext:
            runAsNonRoot: true
            runAsUser: 42424
            runAsGroup: 42424
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: run-openvswitch, mountPath: /run/openvswitch}
            - {name: scripts, mountPath: /scripts}
            - {name: ovn-tls, mountPath: /etc/ovn/tls, readOnly: true}
      containers:
        - name: metadata-agent
          image: localhost/labrig/ovn:1
          imagePullPolicy: Never
          command: [/opt/neutron/bin/neutron-ovn-metadata-agent]
          args: [--config-file, /etc/neutron/neutron_ovn_metadata_agent.ini]
          env:
            - name: OS_DEFAULT__METADATA_PROXY_SHARED_SECRET
              valueFrom: {secretKeyRef: {name: controlplane-nova-metadata-secret, key: shared_secret}}
            - name: OS_DEFAULT__NOVA_METADATA_HOST
              valueFrom: {configMapKeyRef: {name: lab-endpoints, key: NOVA_METADATA_HOST}}
            - name: OS_DEFAULT__NOVA_METADATA_PROTOCOL
              valueFrom: {configMapKeyRef: {name: lab-endpoints, key: NOVA_METADATA_PROTOCOL}}
            - name: OS_OVN__OVN_SB_CONNECTION
              valueFrom: {configMapKeyRef: {name: lab-endpoints, key: OVN_SB_CONNECTION}}
          securityContext: {privileged: true, runAsUser: 0, runAsNonRoot: false}
          readinessProbe:
            exec:
              command: [test, -S, /var/lib/neutron/metadata_proxy]
            initialDelaySeconds: 5
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - {name: run-openvswitch, mountPath: /run/openvswitch}
            - {name: run-netns, mountPath: /run/netns, mountPropagation: Bidirectional}
            - {name: config, mountPath: /etc/neutron, readOnly: true}
            - {name: scripts, mountPath: /usr/local/sbin/haproxy, subPath: haproxy.sh}
            - {name: state, mountPath: /var/lib/neutron}
            - {name: ovn-tls, mountPath: /etc/ovn/tls, readOnly: true}
            - {name: nova-ca, mountPath: /etc/nova-metadata-ca, readOnly: true}
      volumes:
        - name: run-openvswitch
          hostPath: {path: /run/openvswitch, type: DirectoryOrCreate}
        - name: run-netns
          hostPath: {path: /run/netns, type: DirectoryOrCreate}
        - name: config
          configMap: {name: lab-metadata-agent-config}
        - name: scripts
          configMap: {name: lab-metadata-agent-scripts, defaultMode: 0755}
        - name: state
          emptyDir: {}
        - name: ovn-tls
          secret: {secretName: lab-chassis-client}
        # Only a lab that reaches Nova over TLS has it.
        - name: nova-ca
          secret: {secretName: nova-metadata-ca, optional: true}
