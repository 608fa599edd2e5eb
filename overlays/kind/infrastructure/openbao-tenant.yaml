# Admits openstack to the openbao-operator. Only a tenant in the operator's namespace may set the quota and limits.
apiVersion: openbao.org/v1alpha1
kind: OpenBaoTenant
metadata: {name: openstack, namespace: openbao-operator-system}
spec:
  targetNamespace: openstack
  # No limits: a quota on them rejects a pod that sets none, and a default one would starve a database.
  # A Standard ControlPlane runs up to 77 pods during a rollout.
  quota:
    hard: {pods: "100", requests.cpu: "20", requests.memory: 64Gi}
  limitRange:
    limits:
      - type: Container
        defaultRequest: {cpu: 100m, memory: 128Mi}
