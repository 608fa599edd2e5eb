# The kustomizations of lab/ that pin the probes' images. kustomize can read a pin from nowhere else.
debian: metal-stack/migration-ports/kustomization.yaml
kmod: metal-stack/components/libvirt-image/kustomization.yaml
