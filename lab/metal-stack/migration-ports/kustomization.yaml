# Keeps outgoing connections off QEMU's migration ports. Runs as root on every node.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - reservation-daemonset.yaml
# The one pin of Debian: the probes and the faults' helper run it too.
images:
  - name: docker.io/library/debian
    newTag: bookworm-slim
    digest: sha256:3783cc01769c7b2b1b83a5c5ad96c815348e28ed7da68e2e3687004faa906251
# The script is inlined into the pod; the ConfigMap itself is not rendered.
configMapGenerator:
  - name: reserve-script
    files: [reserve=reserve.sh]
    options:
      annotations: {config.kubernetes.io/local-config: "true"}
replacements:
  - source: {name: reserve-script, fieldPath: data.reserve}
    targets:
      - select: {kind: DaemonSet}
        fieldPaths: [spec.template.spec.initContainers.0.command.2]
