resources: [../dizzy-on-loopback]
patches:
  - target: {kind: HTTPRoute}
    patch: |
      - {op: remove, path: /spec/parentRefs/0/sectionName}
