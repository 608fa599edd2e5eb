# One monitor, one manager, and OSDs on block volumes of the default class.
# There is no cleanupPolicy: once it is confirmed Rook takes no more changes, so only a teardown sets it.
apiVersion: ceph.rook.io/v1
kind: CephCluster
metadata: {name: rook-ceph, namespace: rook-ceph}
spec:
  cephVersion:
    image: quay.io/ceph/ceph:v20.2.4@sha256:6bb1c8a42fbc0bf87938946990b65174466997bc11c31eb5a323225a779fd8f9
  dataDirHostPath: /var/lib/rook
  mon:
    count: 1
    volumeClaimTemplate: {spec: {resources: {requests: {storage: 10Gi}}}}
  mgr: {count: 1}
  resources:
    mon: {requests: {cpu: 100m, memory: 1Gi}, limits: {memory: 1Gi}}
    mgr: {requests: {cpu: 100m, memory: 512Mi}, limits: {memory: 512Mi}}
  dashboard: {enabled: false}
  crashCollector: {disable: true}
  logCollector: {enabled: false}
  monitoring: {metricsDisabled: true}
  network: {connections: {requireMsgr2: true}}
  cephConfig:
    # With three replicas the manager's own pool would never be healthy on two hosts.
    global: {osd_pool_default_size: "2"}
  healthCheck:
    # The clients' aes keys raise these. To lift a mute, set unmute: deleting its line tells Ceph nothing.
    muteHealthWarning:
      AUTH_INSECURE_CLIENT_KEY_TYPE: {policy: mute}
      AUTH_INSECURE_KEYS_ALLOWED: {policy: mute}
      AUTH_INSECURE_KEYS_CREATABLE: {policy: mute}
  storage:
    useAllNodes: false
    useAllDevices: false
    storageClassDeviceSets:
      - name: lightbits
        # Three for each worker.
        count: 9
        # A portable OSD counts as a host of its own, so both replicas could land on one worker.
        portable: false
        # An OSD stays where its prepare Job ran. A finished Job no longer counts, so its OSD does.
        preparePlacement:
          topologySpreadConstraints:
            - topologyKey: kubernetes.io/hostname
              maxSkew: 1
              whenUnsatisfiable: ScheduleAnyway
              labelSelector:
                matchExpressions: [{key: app, operator: In, values: [rook-ceph-osd-prepare, rook-ceph-osd]}]
        resources: {requests: {cpu: 500m, memory: 2Gi}, limits: {memory: 2Gi}}
        volumeClaimTemplates:
          - metadata: {name: data}
            spec:
              volumeMode: Block
              accessModes: [ReadWriteOnce]
              resources: {requests: {storage: 100Gi}}
