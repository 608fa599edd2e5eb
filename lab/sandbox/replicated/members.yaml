apiVersion: v1
kind: Service
metadata:
  name: controlplane-ovn-nb-1
spec:
  clusterIP: 10.96.0.43
  selector: {statefulset.kubernetes.io/pod-name: controlplane-ovn-nb-1}
  ports:
    - {name: client, port: 6641}
---
apiVersion: v1
kind: Service
metadata:
  name: controlplane-ovn-nb-2
spec:
  clusterIP: 10.96.0.45
  selector: {statefulset.kubernetes.io/pod-name: controlplane-ovn-nb-2}
  ports:
    - {name: client, port: 6641}
---
apiVersion: v1
kind: Service
metadata:
  name: controlplane-ovn-sb-1
spec:
  clusterIP: 10.96.0.44
  selector: {statefulset.kubernetes.io/pod-name: controlplane-ovn-sb-1}
  ports:
    - {name: client, port: 6642}
---
apiVersion: v1
kind: Service
metadata:
  name: controlplane-ovn-sb-2
spec:
  clusterIP: 10.96.0.46
  selector: {statefulset.kubernetes.io/pod-name: controlplane-ovn-sb-2}
  ports:
    - {name: client, port: 6642}
