apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: lab-nova-compute
  labels: &labels
    app.kubernetes.io/name: novacompute
    app.kubernetes.io/instance: lab
    app.kubernetes.io/component: nova-compute
spec:
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      nodeSelector: {openstack.c5c3.io/chassis: "true"}
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      containers:
        - name: nova-compute
          image: localhost/labrig/openstack:1
          imagePullPolicy: Never
          command: [nova-compute, --config-file, /config/nova.conf, --config-file, /hypervisor/nova-compute.conf]
          envFrom:
            - secretRef: {name: controlplane-nova-compute-environment}
          env:
            - name: OS_DEFAULT__MY_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
            - {name: OS_LIBVIRT__LIVE_MIGRATION_INBOUND_ADDR, value: $(OS_DEFAULT__MY_IP)}
          securityContext: {privileged: true}
          # It has started once it is connected to RabbitMQ, whose port is 1628 in hex.
          startupProbe:
            exec:
              command: [grep, -q, ":1628 01", /proc/net/tcp]
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 600
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: hypervisor, mountPath: /hypervisor}
            - {name: dev, mountPath: /dev}
            - {name: run-libvirt, mountPath: /run/libvirt}
            - {name: run-openvswitch, mountPath: /run/openvswitch}
            - {name: state, mountPath: /var/lib/nova}
      volumes:
        - name: config
          configMap: {name: controlplane-nova-config}
        - name: hypervisor
          configMap: {name: lab-hypervisor}
        # Nova serves no console log without the terminal that it comes from.
        - name: dev
          hostPath: {path: /dev}
        - name: run-libvirt
          hostPath: {path: /run/libvirt, type: DirectoryOrCreate}
        - name: run-openvswitch
          hostPath: {path: /run/openvswitch, type: DirectoryOrCreate}
        # Holds the guests' disks, and the compute node's UUID, which a new pod must find again.
        - name: state
          hostPath: {path: /var/lib/lab-nova-compute, type: DirectoryOrCreate}
