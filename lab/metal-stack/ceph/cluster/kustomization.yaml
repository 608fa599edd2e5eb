# Opt-in (WITH_CEPH), second half: the Ceph cluster, and its client keys on their way to Cinder through OpenBao.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - cluster.yaml
  - pools.yaml
  - clients.yaml
  - toolbox.yaml
  - keys-push.yaml
  - keys-pull.yaml
# The script is inlined into the toolbox; the ConfigMap itself is not rendered.
configMapGenerator:
  - name: toolbox-script
    files: [configure=toolbox.sh]
    options:
      annotations: {config.kubernetes.io/local-config: "true"}
replacements:
  - source: {name: toolbox-script, fieldPath: data.configure}
    targets:
      - select: {kind: Deployment}
        fieldPaths: [spec.template.spec.containers.0.command.2]
  - source: {kind: CephCluster, fieldPath: spec.cephVersion.image}
    targets:
      - select: {kind: Deployment}
        fieldPaths: [spec.template.spec.containers.0.image]
