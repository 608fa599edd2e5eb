# Opt-in (WITH_NFS): an NFS server for Cinder, and the CSI driver that mounts it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - nfs-server.yaml
  - release.yaml
images:
  - name: ghcr.io/kubernetes-sigs/nfs-ganesha
    newTag: V6.5
    digest: sha256:9ac92d14019a82be4355bf7956fdc557db1219e95976d1174ef23a5f544c11e6
# The scripts are inlined into the pod; the ConfigMap itself is not rendered.
configMapGenerator:
  - name: nfs-scripts
    files: [prepare=prepare-exports.sh, serve=serve.sh]
    options:
      annotations: {config.kubernetes.io/local-config: "true"}
replacements:
  - source: {name: nfs-scripts, fieldPath: data.prepare}
    targets:
      - select: {kind: Deployment}
        fieldPaths: [spec.template.spec.initContainers.0.command.2]
  - source: {name: nfs-scripts, fieldPath: data.serve}
    targets:
      - select: {kind: Deployment}
        fieldPaths: [spec.template.spec.containers.0.command.2]
