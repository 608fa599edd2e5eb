apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: libvirt
  labels: &labels
    app.kubernetes.io/name: libvirt
spec:
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      nodeSelector: {openstack.c5c3.io/chassis: "true"}
      hostNetwork: true
      hostPID: true
      containers:
        # A node has no /dev/kvm, so QEMU can only emulate.
        - name: libvirtd
          image: localhost/labrig/hypervisor:1
          imagePullPolicy: Never
          command: [sh, /config/libvirtd.sh]
          securityContext: {privileged: true}
          startupProbe:
            exec:
              command: [virsh, version]
            initialDelaySeconds: 2
            periodSeconds: 2
            timeoutSeconds: 60
            failureThreshold: 100
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: dev, mountPath: /dev}
            - {name: run, mountPath: /run/libvirt}
            - {name: state, mountPath: /var/lib/libvirt}
            - {name: state, mountPath: /etc/libvirt/qemu, subPath: domains}
            - {name: state, mountPath: /var/cache/libvirt, subPath: cache}
            - {name: state, mountPath: /var/log/libvirt, subPath: logs}
            - {name: nova, mountPath: /var/lib/nova}
      volumes:
        - name: config
          configMap: {name: lab-hypervisor}
        # For the terminals of the guests' consoles.
        - name: dev
          hostPath: {path: /dev}
        - name: run
          hostPath: {path: /run/libvirt, type: DirectoryOrCreate}
        - name: state
          hostPath: {path: /var/lib/libvirt, type: DirectoryOrCreate}
        - name: nova
          hostPath: {path: /var/lib/lab-nova-compute, type: DirectoryOrCreate}
