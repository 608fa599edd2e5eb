apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: lab-chassis-ovn-controller
  labels: {app.kubernetes.io/component: ovn-controller}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: ovn-controller}
  template:
    metadata:
      labels: {app.kubernetes.io/component: ovn-controller}
    spec:
      nodeSelector: {openstack.c5c3.io/chassis: "true"}
      hostNetwork: true
      initContainers:
        - name: apply-node
          image: localhost/labrig/ovn:1
          imagePullPolicy: Never
          command: [sh, /scripts/apply-node.sh]
          envFrom:
            - configMapRef: {name: lab-endpoints}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: NODE_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
          securityContext:
            capabilities: {add: [NET_ADMIN]}
          volumeMounts: &mounts
            - {name: run-openvswitch, mountPath: /run/openvswitch}
            - {name: run-ovn, mountPath: /run/ovn}
            - {name: scripts, mountPath: /scripts}
            - {name: tls, mountPath: /etc/ovn/tls}
      containers:
        - name: ovn-controller
          image: localhost/labrig/ovn:1
          imagePullPolicy: Never
          command: [sh, /scripts/daemon.sh, ovn-controller, "unix:/run/openvswitch/db.sock"]
          args: [-p, /etc/ovn/tls/tls.key, -c, /etc/ovn/tls/tls.crt, -C, /etc/ovn/tls/ca.crt]
          securityContext:
            capabilities: {add: [NET_ADMIN]}
          readinessProbe:
            exec:
              command: [sh, -c, "ovn-appctl -t ovn-controller connection-status | grep -x connected"]
            periodSeconds: 5
            timeoutSeconds: 5
          # Not the connection: a Southbound database that stays away must not restart the container.
          startupProbe:
            exec:
              command: [ovn-appctl, -t, ovn-controller, version]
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
        - name: tls
          secret: {secretName: lab-chassis-client}
