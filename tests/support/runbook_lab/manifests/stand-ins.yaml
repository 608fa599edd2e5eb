# The processes of this package.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: stand-in-hub, namespace: openstack}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: stand-in-hub}
  template:
    metadata:
      labels: {app.kubernetes.io/name: stand-in-hub}
    spec:
      terminationGracePeriodSeconds: 1
      nodeName: n1
      serviceAccountName: stand-ins
      containers:
        - name: hub
          image: localhost/labrig/ovn:1
          command: [python3, -um, runbook_lab, hub]
          env: [{name: PYTHONPATH, value: /opt/stand-ins}]
          envFrom: [{secretRef: {name: controlplane-passwords}}]
          startupProbe: {tcpSocket: {port: 8776}, periodSeconds: 1, failureThreshold: 600}
          volumeMounts:
            - {name: stand-ins, mountPath: /opt/stand-ins}
            - {name: store, mountPath: /store}
      volumes:
        - {name: stand-ins, hostPath: {path: /opt/stand-ins}}
        - {name: store, hostPath: {path: /var/lib/stand-ins, type: DirectoryOrCreate}}
---
apiVersion: v1
kind: Service
metadata: {name: controlplane-cinder, namespace: openstack}
spec:
  clusterIP: 10.96.0.76
  selector: {app.kubernetes.io/name: stand-in-hub}
  ports: [{port: 8776}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: stand-in-machine, namespace: openstack}
spec:
  updateStrategy: {rollingUpdate: {maxUnavailable: 100%}}
  selector:
    matchLabels: {app.kubernetes.io/name: stand-in-machine}
  template:
    metadata:
      labels: {app.kubernetes.io/name: stand-in-machine}
    spec:
      terminationGracePeriodSeconds: 1
      hostPID: true
      containers:
        - name: machine
          image: localhost/labrig/ovn:1
          command: [python3, -um, runbook_lab, machine]
          env: [{name: PYTHONPATH, value: /opt/stand-ins}, {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          securityContext: {privileged: true}
          volumeMounts:
            - {name: stand-ins, mountPath: /opt/stand-ins}
            - {name: sockets, mountPath: /run/libvirt}
            - {name: nova, mountPath: /var/lib/nova, mountPropagation: Bidirectional}
            - {name: pki, mountPath: /etc/pki}
            - {name: busybox, mountPath: /opt/busybox}
      volumes:
        - {name: stand-ins, hostPath: {path: /opt/stand-ins}}
        - {name: sockets, hostPath: {path: /run/libvirt, type: DirectoryOrCreate}}
        - {name: nova, hostPath: {path: /var/lib/nova, type: DirectoryOrCreate}}
        - {name: busybox, hostPath: {path: /bin/busybox, type: File}}
        - {name: pki, hostPath: {path: /var/lib/stand-in-pki, type: DirectoryOrCreate}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: stand-in-gateway, namespace: envoy-gateway-system}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: stand-in-gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: stand-in-gateway}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: gateway
          image: localhost/labrig/ovn:1
          command: [python3, -um, runbook_lab, gateway]
          env: [{name: PYTHONPATH, value: /opt/stand-ins}]
          startupProbe: {tcpSocket: {port: 10443}, periodSeconds: 1, failureThreshold: 600}
          volumeMounts: [{name: stand-ins, mountPath: /opt/stand-ins}]
      volumes: [{name: stand-ins, hostPath: {path: /opt/stand-ins}}]
---
apiVersion: v1
kind: Service
metadata:
  name: envoy-openstack-gw
  namespace: envoy-gateway-system
  labels: {gateway.envoyproxy.io/owning-gateway-name: openstack-gw}
spec:
  selector: {app.kubernetes.io/name: stand-in-gateway}
  ports: [{port: 443, targetPort: 10443}]
