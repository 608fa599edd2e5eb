apiVersion: apps/v1
kind: Deployment
metadata:
  name: controlplane-ovn-northd
  labels: {app.kubernetes.io/component: northd}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: northd}
  template:
    metadata:
      labels: {app.kubernetes.io/component: northd}
    spec:
      containers:
        - name: northd
          image: localhost/labrig/ovn:1
          imagePullPolicy: Never
          command:
            - ovn-northd
            - -vsyslog:off
            - --ovnnb-db=$(OVN_NB_CONNECTION)
            - --ovnsb-db=$(OVN_SB_CONNECTION)
            - --unixctl=/run/ovn/ovn-northd.ctl
          args: [-p, /etc/ovn/tls/tls.key, -c, /etc/ovn/tls/tls.crt, -C, /etc/ovn/tls/ca.crt]
          envFrom:
            - configMapRef: {name: lab-endpoints}
          readinessProbe:
            exec:
              command: [ovn-appctl, --target=/run/ovn/ovn-northd.ctl, status]
            periodSeconds: 5
            timeoutSeconds: 5
          # Asks more often than the readiness probe, so that the pod is Ready as soon as it can be.
          startupProbe:
            exec:
              command: [test, -S, /run/ovn/ovn-northd.ctl]
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 600
          volumeMounts:
            - {name: run, mountPath: /run/ovn}
            - {name: tls, mountPath: /etc/ovn/tls}
      volumes:
        - name: run
          emptyDir: {}
        - name: tls
          secret: {secretName: controlplane-ovn-tls}
