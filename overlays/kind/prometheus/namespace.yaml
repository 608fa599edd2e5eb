# Apart from release.yaml, which a teardown deletes while the namespace must stay.
apiVersion: v1
kind: Namespace
metadata: {name: monitoring}
