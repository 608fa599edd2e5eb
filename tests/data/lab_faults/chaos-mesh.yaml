# What a deploy with Chaos Mesh leaves, as idle pods. The loader only prints its line: a sandbox loads no module.
---
{apiVersion: v1, kind: Namespace, metadata: {name: chaos-mesh}}
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: chaos-mesh, namespace: chaos-mesh}, spec: {}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: chaos-daemon, namespace: chaos-mesh}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: chaos-daemon}
  template:
    metadata:
      labels: {app.kubernetes.io/component: chaos-daemon}
    spec:
      terminationGracePeriodSeconds: 0
      containers: [{name: chaos-daemon, image: "localhost/labrig/tools:1"}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: chaos-mesh-modules, namespace: chaos-mesh}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: chaos-mesh-modules}
  template:
    metadata:
      labels: {app.kubernetes.io/name: chaos-mesh-modules}
    spec:
      terminationGracePeriodSeconds: 0
      initContainers:
        - {name: load, image: "localhost/labrig/tools:1", command: [echo, "chaos-mesh-modules: no modules are loaded"]}
      containers:
        - name: hold
          image: localhost/labrig/tools:1
          command: [/bin/bash, -c, "trap exit TERM; sleep infinity & wait"]
