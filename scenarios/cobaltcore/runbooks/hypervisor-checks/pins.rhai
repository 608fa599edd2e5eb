// What the hypervisor manifests pin or copy, against the registry and the ControlPlane.

import "../../lib/control_plane" as control_plane;
import "judge" as judge;

setting("EXTERNAL_OVERLAY", "deploy/lab/metal-stack", "The lab's overlay root, relative to the checkout");
setting("IMAGE_REGISTRY_URL", "https://ghcr.io", "Where the images of ghcr.io are looked up");

fn rendered() {
    overlay(checkout_path(`${setting("EXTERNAL_OVERLAY")}/hypervisor`))
}

fn agent() {
    object("DaemonSet", "hypervisor-system/kvm-node-agent-controller-manager")
}

fn manager_image(workload) {
    workload.spec.template.spec.containers.filter(|container| container.name == "manager").at("0.image", "")
}

// How a release's image begins. The chart's tag has only the start of the commit that the image's tag has in full.
fn image_prefix(manifests, release) {
    let repository = one(manifests, "HelmRelease", release).spec.values.controllerManager.manager.image.repository;
    let chart = one(manifests, "OCIRepository", release).spec.ref.tag;
    let commit = chart.captures("_(sha-[0-9a-f]+)$") ?? refuse(`the chart tag ${chart} of ${release} names no commit`);
    `${repository}:${commit[0]}`
}

fn check_images() {
    let manifests = rendered();
    let libvirt = one(manifests, "DaemonSet", "libvirt").spec.template.spec.containers[0].image;
    judge::pin(libvirt, look_up(libvirt));
    let operator = object("Deployment", "openstack/hypervisor-operator-controller-manager");
    for pair in [["openstack-hypervisor-operator", operator], ["kvm-node-agent", agent()]] {
        let image = manager_image(pair[1].get());
        judge::published(pair[0], image, image_prefix(manifests, pair[0]), look_up(image));
    }
}

fn check_keystone_url() {
    let release = one(rendered(), "HelmRelease", "openstack-hypervisor-operator");
    let carried = release.spec.values.controllerManager.manager.env.osAuthUrl;
    let actual = object("Nova", control_plane::id("nova")).get().at("spec.keystoneEndpoint", "not set");
    expect(
        "the hypervisor operator has Nova's Keystone URL",
        carried == actual,
        `the release has ${carried}, and Nova ${actual}`,
    );
}

private fn one(manifests, kind, name) {
    manifests.only(kind, name).get(0) ?? refuse(`the hypervisor overlay has no ${kind} ${name}: check EXTERNAL_OVERLAY`)
}

// `digest` is what the image's tag names, and empty if there is no such tag.
// `problem` says why the registry did not tell.
private fn look_up(image) {
    let parts = image.captures(
        "^ghcr\\.io/([a-z0-9][a-z0-9._/-]*):([A-Za-z0-9_][A-Za-z0-9._-]*)(?:@sha256:[0-9a-f]+)?$"
    );
    if parts == () {
        return #{ digest: "", problem: `${image} is not a tagged image of ghcr.io` };
    }
    let answer = resolve_image(`ghcr.io/${parts[0]}:${parts[1]}`, #{ registry: setting("IMAGE_REGISTRY_URL") });
    #{ digest: answer.digest, problem: if answer.state == "unknown" { answer.problem } else { "" } }
}
