# The agent delays its heartbeat by a part of this time, so it needs Neutron's value. The scenario sets both.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: lab-metadata-agent-metadata-agent
  namespace: openstack
spec:
  template:
    spec:
      containers:
        - name: metadata-agent
          env:
            - {name: OS_DEFAULT__AGENT_DOWN_TIME, value: "20"}
