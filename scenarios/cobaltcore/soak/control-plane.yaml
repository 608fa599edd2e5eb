# The faults that a soak draws from on a whole control plane. @CP@ is the ControlPlane's name, @NS@ its namespace.
# `duration` is how long a fault holds, and `recovery` how long the plane may take afterwards. `ci` is the kind
# cluster of the scenario chaos-lab, and `lab` one with hypervisors.
#
# The order is part of the draw: a change to it gives every seed another plan.

# Kills: the operators
- name: c5c3-operator-kill
  <<: &kill {kind: PodChaos, environments: [ci, lab], duration: 30s, recovery: 60s}
  spec:
    <<: &kill-one {action: pod-kill, mode: one}
    selector:
      namespaces: [c5c3-system]
      labelSelectors: {app.kubernetes.io/name: c5c3-operator}
- name: keystone-operator-kill
  <<: *kill
  spec:
    <<: *kill-one
    selector: &keystone-operator
      namespaces: [keystone-system]
      labelSelectors: {app.kubernetes.io/name: keystone-operator}
- name: horizon-operator-kill
  <<: *kill
  spec:
    <<: *kill-one
    selector:
      namespaces: [horizon-system]
      labelSelectors: {app.kubernetes.io/name: horizon-operator}
- name: glance-operator-kill
  <<: *kill
  spec:
    <<: *kill-one
    selector:
      namespaces: [glance-system]
      labelSelectors: {app.kubernetes.io/name: glance-operator}
- name: placement-operator-kill
  <<: *kill
  spec:
    <<: *kill-one
    selector:
      namespaces: [placement-system]
      labelSelectors: {app.kubernetes.io/name: placement-operator}
- name: barbican-operator-kill
  <<: *kill
  spec:
    <<: *kill-one
    selector:
      namespaces: [barbican-system]
      labelSelectors: {app.kubernetes.io/name: barbican-operator}
- name: ovn-operator-kill
  <<: *kill
  spec:
    <<: *kill-one
    selector:
      namespaces: [ovn-system]
      labelSelectors: {app.kubernetes.io/name: ovn-operator}
- name: neutron-operator-kill
  <<: *kill
  spec:
    <<: *kill-one
    selector:
      namespaces: [neutron-system]
      labelSelectors: {app.kubernetes.io/name: neutron-operator}
- name: cinder-operator-kill
  <<: *kill
  spec:
    <<: *kill-one
    selector:
      namespaces: [cinder-system]
      labelSelectors: {app.kubernetes.io/name: cinder-operator}
- name: nova-operator-kill
  <<: *kill
  spec:
    <<: *kill-one
    selector:
      namespaces: [nova-system]
      labelSelectors: {app.kubernetes.io/name: nova-operator}
- name: mariadb-operator-kill
  <<: *kill
  recovery: 70s
  spec:
    <<: &kill-all {action: pod-kill, mode: all}
    selector:
      namespaces: [mariadb-system]
      labelSelectors: {app.kubernetes.io/name: mariadb-operator}
- name: rabbitmq-operator-kill
  <<: *kill
  spec:
    <<: *kill-all
    selector:
      namespaces: [rabbitmq-system]
      labelSelectors: {app.kubernetes.io/name: rabbitmq-cluster-operator}

# Kills: the services and what they stand on
- name: keystone-kill
  <<: *kill
  spec:
    <<: *kill-one
    selector: &keystone-api
      namespaces: ["@NS@"]
      labelSelectors:
        app.kubernetes.io/name: keystone
        app.kubernetes.io/instance: "@CP@-keystone"
        app.kubernetes.io/component: api
- name: mariadb-kill
  <<: *kill
  spec:
    <<: *kill-one
    selector: &mariadb
      namespaces: ["@NS@"]
      labelSelectors: {app.kubernetes.io/name: mariadb, app.kubernetes.io/instance: openstack-db}
- name: memcached-kill
  <<: *kill
  spec:
    <<: *kill-one
    selector: &memcached
      namespaces: ["@NS@"]
      labelSelectors: {app.kubernetes.io/name: memcached, app.kubernetes.io/instance: openstack-memcached}
- name: rabbitmq-kill
  <<: *kill
  recovery: 210s
  spec:
    <<: *kill-one
    selector: &rabbitmq
      namespaces: ["@NS@"]
      labelSelectors: {app.kubernetes.io/component: rabbitmq}
- name: cinder-volume-kill
  <<: *kill
  recovery: 210s
  spec:
    <<: *kill-all
    selector:
      namespaces: ["@NS@"]
      labelSelectors:
        app.kubernetes.io/name: cinder
        app.kubernetes.io/instance: "@CP@-cinder"
        app.kubernetes.io/component: volume-nfs1
- name: horizon-kill
  <<: *kill
  spec:
    <<: *kill-one
    selector:
      namespaces: ["@NS@"]
      labelSelectors:
        app.kubernetes.io/name: horizon
        app.kubernetes.io/instance: "@CP@-horizon"
        app.kubernetes.io/component: api
- name: metadata-agent-kill
  <<: *kill
  spec:
    <<: *kill-one
    selector:
      namespaces: ["@NS@"]
      labelSelectors: {app.kubernetes.io/name: neutronmetadataagent}
- name: northd-kill
  <<: *kill
  spec:
    <<: *kill-one
    selector:
      namespaces: ["@NS@"]
      labelSelectors:
        app.kubernetes.io/name: ovncentral
        app.kubernetes.io/instance: "@CP@-ovn"
        app.kubernetes.io/component: northd
- name: external-secrets-kill
  <<: *kill
  spec:
    <<: *kill-all
    selector:
      namespaces: [external-secrets]
      labelSelectors: {app.kubernetes.io/name: external-secrets}
- name: envoy-proxy-kill
  <<: *kill
  spec:
    <<: *kill-all
    selector:
      namespaces: [envoy-gateway-system]
      labelSelectors: {gateway.envoyproxy.io/owning-gateway-name: openstack-gw}

# Kills: compute. Only a lab has hypervisors and guests
- name: fake-compute-kill
  <<: *kill
  environments: [ci]
  spec:
    <<: *kill-all
    selector:
      namespaces: ["@NS@"]
      labelSelectors: {app.kubernetes.io/name: nova-fake-compute, app.kubernetes.io/instance: "@CP@-nova"}
- name: nova-compute-kill
  <<: *kill
  environments: [lab]
  recovery: 600s
  spec:
    <<: *kill-one
    selector:
      namespaces: ["@NS@"]
      labelSelectors: {app.kubernetes.io/name: novacompute, app.kubernetes.io/component: nova-compute}
- name: libvirt-kill
  <<: *kill
  environments: [lab]
  recovery: 600s
  spec:
    <<: *kill-one
    selector:
      namespaces: ["@NS@"]
      labelSelectors: {app.kubernetes.io/name: libvirt}
- name: ovn-controller-kill
  <<: *kill
  environments: [lab]
  recovery: 600s
  spec:
    <<: *kill-one
    selector:
      namespaces: ["@NS@"]
      labelSelectors: {app.kubernetes.io/name: ovnchassis, app.kubernetes.io/component: ovn-controller}
- name: nfs-server-kill
  <<: *kill
  environments: [lab]
  recovery: 900s
  spec:
    <<: *kill-one
    selector:
      namespaces: ["@NS@"]
      labelSelectors: {app.kubernetes.io/name: nfs-server}

# Outages: every pod of a component stays down
- name: keystone-operator-down
  <<: &outage {kind: PodChaos, environments: [ci, lab], duration: 120s, recovery: 60s}
  spec:
    <<: &fail-all {action: pod-failure, mode: all}
    selector: *keystone-operator
- name: keystone-down
  <<: *outage
  recovery: 180s
  spec:
    <<: *fail-all
    selector: *keystone-api
- name: mariadb-down
  <<: *outage
  recovery: 70s
  spec:
    <<: *fail-all
    selector: *mariadb
- name: rabbitmq-down
  <<: *outage
  spec:
    <<: *fail-all
    selector: *rabbitmq
- name: southbound-down
  <<: *outage
  spec:
    <<: *fail-all
    selector:
      namespaces: ["@NS@"]
      labelSelectors:
        app.kubernetes.io/name: ovncentral
        app.kubernetes.io/instance: "@CP@-ovn"
        app.kubernetes.io/component: sb
- name: cert-manager-down
  <<: *outage
  spec:
    <<: *fail-all
    selector:
      namespaces: [cert-manager]
      labelSelectors: {app.kubernetes.io/name: cert-manager, app.kubernetes.io/component: controller}
- name: envoy-gateway-down
  <<: *outage
  spec:
    <<: *fail-all
    selector:
      namespaces: [envoy-gateway-system]
      labelSelectors: {control-plane: envoy-gateway}
- name: k-orc-down
  <<: *outage
  spec:
    <<: *fail-all
    selector: &k-orc
      namespaces: [orc-system]
      labelSelectors: {control-plane: controller-manager}

# Partitions. `selector` is the server: a client sends to a Service's address, which a rule on its side would miss
- name: mariadb-cut-from-keystone
  <<: &network {kind: NetworkChaos, environments: [ci, lab], duration: 120s, recovery: 60s}
  spec:
    <<: &partition {action: partition, mode: all, direction: both}
    selector: *mariadb
    target:
      mode: all
      selector: *keystone-api
- name: mariadb-cut-from-neutron
  <<: *network
  spec:
    <<: *partition
    selector: *mariadb
    target:
      mode: all
      selector:
        namespaces: ["@NS@"]
        labelSelectors:
          app.kubernetes.io/name: neutron
          app.kubernetes.io/instance: "@CP@-neutron"
          app.kubernetes.io/component: api
- name: mariadb-cut-from-nova
  <<: *network
  spec:
    <<: *partition
    selector: *mariadb
    target:
      mode: all
      selector:
        namespaces: ["@NS@"]
        labelSelectors:
          app.kubernetes.io/name: nova
          app.kubernetes.io/instance: "@CP@-nova"
          app.kubernetes.io/component: api
- name: mariadb-cut-from-glance
  <<: *network
  recovery: 90s
  spec:
    <<: *partition
    selector: *mariadb
    target:
      mode: all
      selector:
        namespaces: ["@NS@"]
        labelSelectors:
          app.kubernetes.io/name: glance
          app.kubernetes.io/instance: "@CP@-glance"
          app.kubernetes.io/component: api
- name: mariadb-cut-from-placement
  <<: *network
  recovery: 90s
  spec:
    <<: *partition
    selector: *mariadb
    target:
      mode: all
      selector:
        namespaces: ["@NS@"]
        labelSelectors:
          app.kubernetes.io/name: placement
          app.kubernetes.io/instance: "@CP@-placement"
          app.kubernetes.io/component: api
- name: mariadb-cut-from-barbican
  <<: *network
  recovery: 90s
  spec:
    <<: *partition
    selector: *mariadb
    target:
      mode: all
      selector: &barbican-api
        namespaces: ["@NS@"]
        labelSelectors:
          app.kubernetes.io/name: barbican
          app.kubernetes.io/instance: "@CP@-barbican"
          app.kubernetes.io/component: api
- name: mariadb-cut-from-cinder
  <<: *network
  recovery: 90s
  spec:
    <<: *partition
    selector: *mariadb
    target:
      mode: all
      selector:
        namespaces: ["@NS@"]
        labelSelectors:
          app.kubernetes.io/name: cinder
          app.kubernetes.io/instance: "@CP@-cinder"
          app.kubernetes.io/component: api
- name: rabbitmq-cut-from-neutron
  <<: *network
  spec:
    <<: *partition
    selector: *rabbitmq
    target:
      mode: all
      selector:
        namespaces: ["@NS@"]
        labelSelectors: {app.kubernetes.io/name: neutron, app.kubernetes.io/instance: "@CP@-neutron"}
        expressionSelectors: &no-jobs [{key: batch.kubernetes.io/job-name, operator: DoesNotExist}]
- name: rabbitmq-cut-from-cinder
  <<: *network
  spec:
    <<: *partition
    selector: *rabbitmq
    target:
      mode: all
      selector:
        namespaces: ["@NS@"]
        labelSelectors: {app.kubernetes.io/name: cinder, app.kubernetes.io/instance: "@CP@-cinder"}
        expressionSelectors: *no-jobs
- name: rabbitmq-cut-from-nova
  <<: *network
  spec:
    <<: *partition
    selector: *rabbitmq
    target:
      mode: all
      selector:
        namespaces: ["@NS@"]
        labelSelectors: {app.kubernetes.io/name: nova, app.kubernetes.io/instance: "@CP@-nova"}
        expressionSelectors: *no-jobs
- name: keystone-cut-from-barbican
  <<: *network
  recovery: 150s
  spec:
    <<: *partition
    selector: *keystone-api
    target:
      mode: all
      selector: *barbican-api
- name: keystone-cut-from-k-orc
  <<: *network
  spec:
    <<: *partition
    selector: *keystone-api
    target:
      mode: all
      selector: *k-orc
- name: memcached-cut-from-keystone
  <<: *network
  spec:
    <<: *partition
    selector: *memcached
    target:
      mode: all
      selector: *keystone-api
- name: garage-cut-from-glance
  <<: *network
  spec:
    <<: *partition
    selector:
      namespaces: [shared-services]
      labelSelectors: {garage.rajsingh.info/cluster: garage, garage.rajsingh.info/tier: storage}
    target:
      mode: all
      selector:
        namespaces: ["@NS@"]
        labelSelectors: {app.kubernetes.io/name: glance, app.kubernetes.io/instance: "@CP@-glance"}
        expressionSelectors: *no-jobs
- name: openbao-cut-from-barbican
  <<: *network
  spec:
    <<: *partition
    selector:
      namespaces: ["@NS@"]
      labelSelectors: {app.kubernetes.io/name: openbao, openbao.org/cluster: "@CP@-barbican-bao"}
    target:
      mode: all
      selector: *barbican-api
- name: placement-cut-from-nova-scheduler
  <<: *network
  spec:
    <<: *partition
    selector:
      namespaces: ["@NS@"]
      labelSelectors: {app.kubernetes.io/name: placement, app.kubernetes.io/instance: "@CP@-placement"}
    target:
      mode: all
      selector:
        namespaces: ["@NS@"]
        labelSelectors:
          app.kubernetes.io/name: nova
          app.kubernetes.io/instance: "@CP@-nova"
          app.kubernetes.io/component: scheduler

# Latency
- name: keystone-slow-to-mariadb
  <<: *network
  spec:
    action: delay
    delay: {latency: 300ms}
    mode: all
    direction: to
    selector: *keystone-api
    target:
      mode: all
      selector: *mariadb
