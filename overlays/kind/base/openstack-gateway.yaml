# The shared Gateway: a listener for each public hostname, all on 443 and told apart by SNI.
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: envoy}
spec:
  controllerName: gateway.envoyproxy.io/gatewayclass-controller
  parametersRef: {group: gateway.envoyproxy.io, kind: EnvoyProxy, name: envoy-nodeport, namespace: envoy-gateway-system}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: openstack-gw, namespace: openstack}
spec:
  gatewayClassName: envoy
  listeners:
    - name: https
      hostname: keystone.127-0-0-1.nip.io
      port: 443
      protocol: HTTPS
      tls: {mode: Terminate, certificateRefs: [{kind: Secret, name: keystone-nip-io-tls}]}
      allowedRoutes: {namespaces: {from: Same}}
    - name: https-horizon
      hostname: horizon.127-0-0-1.nip.io
      port: 443
      protocol: HTTPS
      tls: {mode: Terminate, certificateRefs: [{kind: Secret, name: horizon-nip-io-tls}]}
      allowedRoutes: {namespaces: {from: Same}}
    - name: https-glance
      hostname: glance.127-0-0-1.nip.io
      port: 443
      protocol: HTTPS
      tls: {mode: Terminate, certificateRefs: [{kind: Secret, name: glance-nip-io-tls}]}
      allowedRoutes: {namespaces: {from: Same}}
    - name: https-dizzy
      hostname: dizzy.127-0-0-1.nip.io
      port: 443
      protocol: HTTPS
      tls: {mode: Terminate, certificateRefs: [{kind: Secret, name: dizzy-nip-io-tls}]}
      # Grafana's route is the only one that lives in another namespace.
      allowedRoutes:
        namespaces: {from: Selector, selector: {matchLabels: {kubernetes.io/metadata.name: dizzy}}}
    - name: https-glance-upload
      hostname: glance-upload.127-0-0-1.nip.io
      port: 443
      protocol: HTTPS
      tls: {mode: Terminate, certificateRefs: [{kind: Secret, name: glance-upload-nip-io-tls}]}
      allowedRoutes: {namespaces: {from: Same}}
    - name: https-placement
      hostname: placement.127-0-0-1.nip.io
      port: 443
      protocol: HTTPS
      tls: {mode: Terminate, certificateRefs: [{kind: Secret, name: placement-nip-io-tls}]}
      allowedRoutes: {namespaces: {from: Same}}
    - name: https-barbican
      hostname: barbican.127-0-0-1.nip.io
      port: 443
      protocol: HTTPS
      tls: {mode: Terminate, certificateRefs: [{kind: Secret, name: barbican-nip-io-tls}]}
      allowedRoutes: {namespaces: {from: Same}}
    - name: https-neutron
      hostname: neutron.127-0-0-1.nip.io
      port: 443
      protocol: HTTPS
      tls: {mode: Terminate, certificateRefs: [{kind: Secret, name: neutron-nip-io-tls}]}
      allowedRoutes: {namespaces: {from: Same}}
    - name: https-cinder
      hostname: cinder.127-0-0-1.nip.io
      port: 443
      protocol: HTTPS
      tls: {mode: Terminate, certificateRefs: [{kind: Secret, name: cinder-nip-io-tls}]}
      allowedRoutes: {namespaces: {from: Same}}
    - name: https-nova
      hostname: nova.127-0-0-1.nip.io
      port: 443
      protocol: HTTPS
      tls: {mode: Terminate, certificateRefs: [{kind: Secret, name: nova-nip-io-tls}]}
      allowedRoutes: {namespaces: {from: Same}}
    - name: https-nova-metadata
      hostname: nova-metadata.127-0-0-1.nip.io
      port: 443
      protocol: HTTPS
      tls: {mode: Terminate, certificateRefs: [{kind: Secret, name: nova-metadata-nip-io-tls}]}
      allowedRoutes: {namespaces: {from: Same}}
    - name: https-nova-console
      hostname: nova-console.127-0-0-1.nip.io
      port: 443
      protocol: HTTPS
      tls: {mode: Terminate, certificateRefs: [{kind: Secret, name: nova-console-nip-io-tls}]}
      allowedRoutes: {namespaces: {from: Same}}
