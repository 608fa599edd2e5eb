# libvirtd and QEMU for hosts that have neither.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: libvirt
  namespace: openstack
  labels: {app.kubernetes.io/name: libvirt}
spec:
  # Neither a rollout nor a liveness probe may restart libvirtd under a running migration.
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels: {app.kubernetes.io/name: libvirt}
  template:
    metadata:
      labels: {app.kubernetes.io/name: libvirt}
    spec:
      nodeSelector: {openstack.c5c3.io/nova-compute-pool: lab}
      hostNetwork: true
      hostPID: true
      hostIPC: true
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      initContainers:
        - name: host-prepare
          image: ghcr.io/c5c3/libvirt
          imagePullPolicy: IfNotPresent
          command: [/bin/bash, /etc/libvirt-lab/host-prepare.sh]
          securityContext: {privileged: true, runAsUser: 0}
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 64Mi}
          volumeMounts:
            - {name: scripts, mountPath: /etc/libvirt-lab, readOnly: true}
            - {name: dev, mountPath: /dev}
            - {name: modules, mountPath: /lib/modules, readOnly: true}
      containers:
        - name: libvirtd
          image: ghcr.io/c5c3/libvirt
          imagePullPolicy: IfNotPresent
          command: [/bin/bash, /etc/libvirt-lab/libvirtd.sh]
          env:
            - {name: HOST_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
          securityContext: {privileged: true, runAsUser: 0}
          readinessProbe:
            exec: {command: [virsh, -c, "qemu:///system", version]}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: scripts, mountPath: /etc/libvirt-lab, readOnly: true}
            - {name: dev, mountPath: /dev}
            - {name: modules, mountPath: /lib/modules, readOnly: true}
            - {name: cgroups, mountPath: /sys/fs/cgroup}
            - {name: systemd, mountPath: /run/systemd}
            - {name: dbus, mountPath: /run/dbus, readOnly: true}
            - {name: sockets, mountPath: /run/libvirt}
            - {name: domains, mountPath: /var/lib/libvirt}
            # QEMU must see the NFS shares that nova-compute mounts below it.
            - {name: nova, mountPath: /var/lib/nova, mountPropagation: Bidirectional}
            - {name: pki-ca, mountPath: /etc/pki/CA, readOnly: true}
            - {name: pki-libvirt, mountPath: /etc/pki/libvirt, readOnly: true}
            - {name: pki-qemu, mountPath: /etc/pki/qemu, readOnly: true}
        - name: ceph-secret
          image: ghcr.io/c5c3/libvirt
          imagePullPolicy: IfNotPresent
          command: [/bin/bash, /etc/libvirt-lab/ceph-secret.sh]
          # Root only to read the key and to open libvirtd's socket.
          securityContext: {runAsUser: 0, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 64Mi}
          volumeMounts:
            - {name: scripts, mountPath: /etc/libvirt-lab, readOnly: true}
            - {name: sockets, mountPath: /run/libvirt}
            - {name: ceph-key, mountPath: /etc/ceph-client-cinder, readOnly: true}
      volumes:
        - {name: scripts, configMap: {name: libvirt-lab}}
        # Mode 0400. Optional, so that a lab without Ceph starts too.
        - {name: ceph-key, secret: {secretName: ceph-client-cinder, optional: true, defaultMode: 256}}
        - {name: dev, hostPath: {path: /dev}}
        - {name: modules, hostPath: {path: /lib/modules}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup}}
        - {name: systemd, hostPath: {path: /run/systemd}}
        - {name: dbus, hostPath: {path: /run/dbus}}
        - {name: sockets, hostPath: {path: /run/libvirt, type: DirectoryOrCreate}}
        - {name: domains, hostPath: {path: /var/lib/libvirt, type: DirectoryOrCreate}}
        - {name: nova, hostPath: {path: /var/lib/nova, type: DirectoryOrCreate}}
        - {name: pki-ca, hostPath: {path: /etc/pki/CA, type: DirectoryOrCreate}}
        - {name: pki-libvirt, hostPath: {path: /etc/pki/libvirt, type: DirectoryOrCreate}}
        - {name: pki-qemu, hostPath: {path: /etc/pki/qemu, type: DirectoryOrCreate}}
