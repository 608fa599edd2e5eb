apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: lab-guest
spec:
  template:
    spec:
      nodeSelector: {openstack.c5c3.io/chassis: "true"}
      # The pod plays the hypervisor. The guest is a network namespace that it makes on the node.
      hostNetwork: true
      containers:
        - name: guest
          image: localhost/labrig/ovn:1
          imagePullPolicy: Never
          command: [sh, /scripts/main.sh]
          envFrom:
            - configMapRef: {name: lab-endpoints}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          securityContext: {privileged: true}
          # With no readiness probe, the pod stays Ready through an outage.
          startupProbe:
            exec:
              command: [test, -e, /tmp/answered]
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 86400
          volumeMounts:
            - {name: run-openvswitch, mountPath: /run/openvswitch}
            - {name: run-netns, mountPath: /run/netns, mountPropagation: Bidirectional}
            - {name: state, mountPath: /run/lab-guests}
            - {name: scripts, mountPath: /scripts}
            - {name: tls, mountPath: /etc/ovn/tls}
      volumes:
        - name: run-openvswitch
          hostPath: {path: /run/openvswitch, type: DirectoryOrCreate}
        - name: run-netns
          hostPath: {path: /run/netns, type: DirectoryOrCreate}
        - name: state
          hostPath: {path: /run/lab-guests, type: DirectoryOrCreate}
        - name: scripts
          configMap: {name: lab-guest-scripts}
        - name: tls
          secret: {secretName: controlplane-ovn-tls}
