apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: lab-chassis-ovs
  labels: {app.kubernetes.io/component: ovs}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: ovs}
  template:
    metadata:
      labels: {app.kubernetes.io/component: ovs}
    spec:
      nodeSelector: {openstack.c5c3.io/chassis: "true"}
      hostNetwork: true
      initContainers:
        - name: host-prepare
          image: localhost/labrig/ovn:1
          imagePullPolicy: Never
          command: [sh, /scripts/host-prepare.sh]
          volumeMounts:
            - {name: run-openvswitch, mountPath: /run/openvswitch}
            - {name: run-ovn, mountPath: /run/ovn}
            - {name: scripts, mountPath: /scripts}
      containers:
        - name: ovsdb-server
          image: localhost/labrig/ovn:1
          imagePullPolicy: Never
          command: [sh, /scripts/daemon.sh, ovsdb-server]
          args: [/run/openvswitch/conf.db, "--remote=punix:/run/openvswitch/db.sock"]
          # As the operator's, the daemons do not see /run/ovn.
          volumeMounts: &mounts
            - {name: run-openvswitch, mountPath: /run/openvswitch}
            - {name: scripts, mountPath: /scripts}
        - name: ovs-vswitchd
          image: localhost/labrig/ovn:1
          imagePullPolicy: Never
          command: [sh, /scripts/daemon.sh, ovs-vswitchd, --disable-system]
          # The userspace datapath opens /dev/net/tun and raw sockets.
          securityContext: {privileged: true}
          readinessProbe:
            exec: &both-daemons-answer
              command: [sh, -c, "ovs-vsctl --no-wait init && ovs-appctl version"]
            periodSeconds: 5
            timeoutSeconds: 5
          startupProbe:
            exec: *both-daemons-answer
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 600
          volumeMounts: *mounts
      volumes:
        - name: run-openvswitch
          hostPath: {path: /run/openvswitch, type: DirectoryOrCreate}
        - name: run-ovn
          hostPath: {path: /run/ovn, type: DirectoryOrCreate}
        - name: scripts
          configMap: {name: lab-chassis-chassis-scripts}
