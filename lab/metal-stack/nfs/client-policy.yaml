# Lets only nodes reach the NFS server: every real client mounts from the host's network.
# A template. The deploy fills in the cidr from nodeNetwork of the ConfigMap kube-system/shoot-info.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: nfs-server-clients, namespace: openstack}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: nfs-server}
  policyTypes: [Ingress]
  ingress:
    - from:
        - ipBlock:
            cidr: NODE_NETWORK
      ports: [{protocol: TCP, port: 2049}]
