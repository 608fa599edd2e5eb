# One small broker. It reports AllReplicasReady and has no Ready condition.
apiVersion: rabbitmq.com/v1beta1
kind: RabbitmqCluster
metadata: {name: shared-rabbitmq, namespace: openstack}
spec:
  replicas: 1
  # With 512Mi an idle broker is already at its memory alarm.
  resources:
    requests: {cpu: 100m, memory: 1Gi}
    limits: {memory: 1Gi}
