# Real clusters of Galera and RabbitMQ, under the labels and container names of their operators. No API uses them.
apiVersion: v1
kind: Service
metadata: {name: openstack-db, namespace: openstack}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/instance: openstack-db}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: openstack-db, namespace: openstack}
spec:
  serviceName: openstack-db
  replicas: 3
  selector:
    matchLabels: &database {app.kubernetes.io/name: mariadb, app.kubernetes.io/instance: openstack-db}
  template:
    metadata: {labels: *database}
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: mariadb
          image: localhost/labrig/openstack:1
          command:
            - sh
            - -ec
            - |
              install -d -o mysql /data /run/mysqld
              options="--no-defaults --datadir=/data --innodb-log-file-size=16M --innodb-use-native-aio=0"
              peers=openstack-db-0.openstack-db,openstack-db-1.openstack-db,openstack-db-2.openstack-db
              if [ "$HOSTNAME" = openstack-db-0 ] && ! getent hosts openstack-db-1.openstack-db; then
                mariadb-install-db $options --user=mysql >/dev/null
                peers=
              fi
              exec setpriv --reuid mysql --regid mysql --clear-groups mariadbd $options --socket=/run/mysqld/mysqld.sock \
                --wsrep-on --wsrep-provider=/usr/lib/galera/libgalera_smm.so --wsrep-provider-options=gcache.size=8M \
                --wsrep-cluster-address="gcomm://$peers" --wsrep-node-address="$ADDRESS" --binlog-format=row
          env:
            - name: ADDRESS
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          startupProbe: {tcpSocket: {port: 3306}, periodSeconds: 1, failureThreshold: 300}
---
apiVersion: v1
kind: Service
metadata: {name: openstack-rabbitmq-nodes, namespace: openstack}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: rabbitmq}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: openstack-rabbitmq-server, namespace: openstack}
spec:
  serviceName: openstack-rabbitmq-nodes
  replicas: 3
  selector:
    matchLabels: &broker {app.kubernetes.io/component: rabbitmq}
  template:
    metadata: {labels: *broker}
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: rabbitmq
          image: localhost/labrig/openstack:1
          command:
            - sh
            - -ec
            - |
              umask 077
              echo cookie >/data/.erlang.cookie
              echo '[].' >/data/plugins
              cat >/data/rabbitmq.conf <<END
              cluster_partition_handling = pause_minority
              cluster_formation.peer_discovery_backend = classic_config
              cluster_formation.classic_config.nodes.1 = rabbit@openstack-rabbitmq-server-0.$(DOMAIN)
              END
              exec rabbitmq-server
          env:
            - name: NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - {name: DOMAIN, value: openstack-rabbitmq-nodes.openstack.svc.cluster.local}
            - {name: HOME, value: /data}
            - {name: PATH, value: "/usr/lib/rabbitmq/bin:/usr/bin:/bin"}
            - {name: LANG, value: C.UTF-8}
            - {name: ERL_MAX_PORTS, value: "4096"}
            - {name: RABBITMQ_NODENAME, value: rabbit@$(NAME).$(DOMAIN)}
            - {name: RABBITMQ_USE_LONGNAME, value: "true"}
            - {name: RABBITMQ_LOGS, value: "-"}
            - {name: RABBITMQ_MNESIA_BASE, value: /data/mnesia}
            - {name: RABBITMQ_CONFIG_FILE, value: /data/rabbitmq.conf}
            - {name: RABBITMQ_ENABLED_PLUGINS_FILE, value: /data/plugins}
            - {name: RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS, value: +S 1 +sbwt none +sbwtdcpu none +sbwtdio none}
          startupProbe: {tcpSocket: {port: 5672}, periodSeconds: 1, failureThreshold: 300}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
