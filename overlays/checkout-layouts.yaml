# The layouts of a CobaltCore checkout's deploy/, built into labrig. Scripts name an overlay as the bundle does.
# A checkout has the first layout of which it holds a mark. `places` says where that layout keeps what the bundle
# has under another name; the longest name that fits counts.
- marks: [overlays/kind/base, overlays/metal-stack/base]
  places:
    kind: overlays/kind
    kind/dizzy/dashboards: bases/dizzy/dashboards
    kind/messaging: bases/messaging
    kind/prometheus: overlays/kind/prometheus-managed
    kind/prometheus/keystone-operator.json: bases/prometheus/keystone-operator.json
    lab/metal-stack: overlays/metal-stack
    openbao: bases/shared-openbao
    eso: bases/eso-store
    flux-system/infrastructure: bases/infrastructure
- marks: [kind/base, lab/metal-stack/base]
  places: {}
