# The node agent, which installs a node's TLS files and reports its libvirt.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: kvm-node-agent, namespace: hypervisor-system}
spec:
  interval: 30m
  chartRef: {kind: OCIRepository, name: kvm-node-agent, namespace: flux-system}
  install: {crds: CreateReplace}
  upgrade: {crds: CreateReplace}
  values:
    controllerManager:
      manager:
        image: {repository: ghcr.io/c5c3/kvm-node-agent}
        env: {libvirtDefaultUri: "qemu:///system", nodeLabelFieldPath: spec.nodeName}
        # The image runs as root, and the chart gives the PKI directories to another user.
        containerSecurityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL], add: [DAC_OVERRIDE]}
  postRenderers:
    - kustomize:
        patches:
          # The chart does not tell the agent its namespace. The image's tag moves with every build.
          - target: {kind: DaemonSet}
            patch: |
              apiVersion: apps/v1
              kind: DaemonSet
              metadata: {name: manager}
              spec:
                template:
                  spec:
                    containers:
                      - {name: manager, imagePullPolicy: Always, env: [{name: NAMESPACE, value: hypervisor-system}]}
