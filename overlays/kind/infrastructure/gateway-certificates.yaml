# A certificate for each Gateway listener. The kustomization adds the issuer and the lifetime.
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: keystone-nip-io-tls, namespace: openstack}
spec: {secretName: keystone-nip-io-tls, dnsNames: [keystone.127-0-0-1.nip.io]}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: horizon-nip-io-tls, namespace: openstack}
spec: {secretName: horizon-nip-io-tls, dnsNames: [horizon.127-0-0-1.nip.io]}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: glance-nip-io-tls, namespace: openstack}
spec: {secretName: glance-nip-io-tls, dnsNames: [glance.127-0-0-1.nip.io]}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: dizzy-nip-io-tls, namespace: openstack}
spec: {secretName: dizzy-nip-io-tls, dnsNames: [dizzy.127-0-0-1.nip.io]}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: glance-upload-nip-io-tls, namespace: openstack}
spec: {secretName: glance-upload-nip-io-tls, dnsNames: [glance-upload.127-0-0-1.nip.io]}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: placement-nip-io-tls, namespace: openstack}
spec: {secretName: placement-nip-io-tls, dnsNames: [placement.127-0-0-1.nip.io]}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: barbican-nip-io-tls, namespace: openstack}
spec: {secretName: barbican-nip-io-tls, dnsNames: [barbican.127-0-0-1.nip.io]}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: neutron-nip-io-tls, namespace: openstack}
spec: {secretName: neutron-nip-io-tls, dnsNames: [neutron.127-0-0-1.nip.io]}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: cinder-nip-io-tls, namespace: openstack}
spec: {secretName: cinder-nip-io-tls, dnsNames: [cinder.127-0-0-1.nip.io]}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: nova-nip-io-tls, namespace: openstack}
spec: {secretName: nova-nip-io-tls, dnsNames: [nova.127-0-0-1.nip.io]}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: nova-metadata-nip-io-tls, namespace: openstack}
spec: {secretName: nova-metadata-nip-io-tls, dnsNames: [nova-metadata.127-0-0-1.nip.io]}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: nova-console-nip-io-tls, namespace: openstack}
spec: {secretName: nova-console-nip-io-tls, dnsNames: [nova-console.127-0-0-1.nip.io]}
