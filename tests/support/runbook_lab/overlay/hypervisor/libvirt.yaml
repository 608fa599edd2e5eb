- op: replace
  path: /spec/template/spec
  value:
    nodeSelector: {openstack.c5c3.io/nova-compute-pool: lab}
    hostNetwork: true
    hostPID: true
    terminationGracePeriodSeconds: 2
    containers:
      - name: libvirtd
        image: localhost/labrig/ovn:1
        command: [libvirtd]
        env:
          - {name: PYTHONPATH, value: /opt/stand-ins}
          - {name: PATH, value: "/opt/stand-ins/runbook_lab/bin:/usr/sbin:/usr/bin"}
        startupProbe: {exec: {command: [virsh, version]}, periodSeconds: 1, timeoutSeconds: 10, failureThreshold: 600}
        volumeMounts:
          - {name: stand-ins, mountPath: /opt/stand-ins}
          - {name: sockets, mountPath: /run/libvirt}
          - {name: nova, mountPath: /var/lib/nova, mountPropagation: HostToContainer}
          - {name: pki, mountPath: /etc/pki}
      - name: ceph-secret
        image: localhost/labrig/ovn:1
        command: [/bin/bash, /etc/libvirt-lab/ceph-secret.sh]
        env:
          - {name: PYTHONPATH, value: /opt/stand-ins}
          - {name: PATH, value: "/opt/stand-ins/runbook_lab/bin:/usr/sbin:/usr/bin"}
        volumeMounts:
          - {name: stand-ins, mountPath: /opt/stand-ins}
          - {name: sockets, mountPath: /run/libvirt}
          - {name: scripts, mountPath: /etc/libvirt-lab}
          - {name: ceph-key, mountPath: /etc/ceph-client-cinder}
    volumes:
      - {name: stand-ins, hostPath: {path: /opt/stand-ins}}
      - {name: sockets, hostPath: {path: /run/libvirt, type: DirectoryOrCreate}}
      - {name: nova, hostPath: {path: /var/lib/nova, type: DirectoryOrCreate}}
      - {name: pki, hostPath: {path: /var/lib/stand-in-pki, type: DirectoryOrCreate}}
      - {name: scripts, configMap: {name: libvirt-lab}}
      - {name: ceph-key, secret: {secretName: ceph-client-cinder, optional: true}}
