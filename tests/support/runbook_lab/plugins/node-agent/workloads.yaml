# What the charts of kvm-node-agent and the hypervisor operator would install. A test gives the tools image the agent's name.
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kvm-node-agent-controller-manager, namespace: hypervisor-system}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: kvm-node-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kvm-node-agent}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: manager
          image: ghcr.io/c5c3/kvm-node-agent:sha-1e4e4b8-stand-in
          imagePullPolicy: Never
          env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          # Like the agent, it writes the keys only when the node's Secret has changed.
          command:
            - sh
            - -c
            - |
              store=http://10.96.0.76:8776/store
              cd /pki && mkdir -p libvirt/private qemu
              while :; do
                if issued=`wget -qO- $store/tls-$NODE` && ! grep -qsx "$issued" qemu/server-key.pem; then
                  mode=600
                  wget -qO- $store/quirks | grep -q readable-keys && mode=644
                  for key in libvirt/private/serverkey.pem qemu/server-key.pem; do
                    echo "$issued" >new && chmod $mode new && mv new $key
                  done
                fi
                sleep 1
              done
          startupProbe: {exec: {command: [test, -e, /pki/qemu/server-key.pem]}, periodSeconds: 1, timeoutSeconds: 10, failureThreshold: 600}
          volumeMounts: [{name: pki, mountPath: /pki}]
      volumes: [{name: pki, hostPath: {path: /var/lib/stand-in-pki, type: DirectoryOrCreate}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hypervisor-operator-controller-manager, namespace: openstack}
spec:
  replicas: 0
  selector:
    matchLabels: {app.kubernetes.io/name: openstack-hypervisor-operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: openstack-hypervisor-operator}
    spec:
      containers: [{name: manager, image: "ghcr.io/c5c3/openstack-hypervisor-operator:sha-a2baf3f-stand-in"}]
