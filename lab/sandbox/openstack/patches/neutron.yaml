# What all of Neutron's processes have in common.
- op: add
  path: /spec/template/spec/containers/0/env/-
  value:
    name: OS_OVN__OVN_NB_CONNECTION
    valueFrom: {configMapKeyRef: {name: lab-endpoints, key: OVN_NB_CONNECTION}}
- op: add
  path: /spec/template/spec/containers/0/env/-
  value:
    name: OS_OVN__OVN_SB_CONNECTION
    valueFrom: {configMapKeyRef: {name: lab-endpoints, key: OVN_SB_CONNECTION}}
- op: add
  path: /spec/template/spec/containers/0/volumeMounts
  value:
    - {name: config, mountPath: /config}
    - {name: tls, mountPath: /etc/ovn/tls}
- op: add
  path: /spec/template/spec/volumes
  value:
    - {name: config, configMap: {name: controlplane-neutron-config}}
    - {name: tls, secret: {secretName: controlplane-ovn-tls}}
