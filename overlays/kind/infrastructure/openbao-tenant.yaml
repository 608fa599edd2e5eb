# Admits openstack to the openbao-operator. Only a tenant in the operator's namespace may set the quota and limits.
apiVersion: openbao.org/v1alpha1
kind: OpenBaoTenant
metadata: {name: openstack, namespace: openbao-operator-system}
spec:
  targetNamespace: openstack
  # The operator's defaults without their CPU limits: the service pods set none, and such a quota would reject them.
  quota:
    hard: {pods: "50", requests.cpu: "20", requests.memory: 64Gi, limits.memory: 128Gi}
  limitRange:
    limits:
      - type: Container
        default: {memory: 512Mi}
        defaultRequest: {cpu: 100m, memory: 128Mi}
