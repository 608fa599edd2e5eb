# The one pin of the libvirt image. List it after whatever adds the containers.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - name: ghcr.io/c5c3/libvirt
    newTag: 10.0.0-2ubuntu8.19-r2
    digest: sha256:7cf3421ddac874081e8ce3e0c80291842d30632ac9fdfa676204dc34545a8808
