# Turns a DaemonSet into a kernel module loader. Its init container's args are a log prefix, then the modules.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: DaemonSet}
    path: pod.yaml
# The script is inlined into the pod; the ConfigMap itself is not rendered.
configMapGenerator:
  - name: module-loader
    files: [load=load.sh]
    options:
      annotations: {config.kubernetes.io/local-config: "true"}
replacements:
  - source: {name: module-loader, fieldPath: data.load}
    targets:
      - select: {kind: DaemonSet}
        fieldPaths: [spec.template.spec.initContainers.0.command.2]
