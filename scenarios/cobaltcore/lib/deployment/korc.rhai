// K-ORC has no release that CobaltCore can use, and its registry drops each build after 28 days. So every
// written pin dies, and the newest build of its main branch then takes its place, with that build's source.

import "../registry" as registry;

const REPLACES = "labrig.dev/replaces-image";

// Whether this answer is about a pin that may be replaced. One that the user gave is not.
fn is_replaceable(answer) {
    answer.kind == "Kustomization" && answer.name == "k-orc" && !is_given()
}

// A build has its `commit`, `tag` and `digest`, or else a `problem`.
fn newest_build(base) {
    let name = image_of(base).newName;
    let head = resolve_image(`${name}:branch-main`, registry::options() + #{ revision: true });
    if head.state != "found" || !head.revision.matches("^[0-9a-f]{40}$") {
        let cause = if head.problem == "" { "its provenance names no commit" } else { head.problem };
        return #{ problem: `${head.pin} cannot take its place: ${cause}` };
    }
    // The branch's digest goes with the next build. That of the commit's tag stays.
    let tag = `commit-${head.revision.sub_string(0, 7)}`;
    let lasting = resolve_image(`${name}:${tag}`, registry::options());
    if lasting.state == "found" {
        #{ commit: head.revision, tag: tag, digest: lasting.digest }
    } else {
        #{ commit: head.revision, tag: "branch-main", digest: head.digest }
    }
}

// The build that an earlier deploy put in the place of this same pin, unless it has gone too.
fn running_build(base) {
    let image = image_of(base);
    if image == () || is_given() {
        return;
    }
    let live = (base.only("GitRepository", "k-orc") + base.only("Kustomization", "k-orc")).list();
    let marked = live.filter(|item| item.at(`metadata.annotations.${global::REPLACES}`, "") == pin_of(image));
    if marked.len() < 2 {
        return;
    }
    let running = image_of(marked);
    let name = `${running.newName}@${running.digest}`;
    if registry::is_unchecked("k-orc") || resolve_image(name, registry::options()).state != "missing" {
        #{ commit: marked.only("GitRepository")[0].spec.ref.commit, tag: running.newTag, digest: running.digest }
    }
}

fn with_build(base, build) {
    let mark = #{ annotations: #{} };
    mark.annotations[global::REPLACES] = pin_of(image_of(base));
    let images = base.only("Kustomization", "k-orc")[0].spec.images;
    images[0] += #{ newTag: build.tag, digest: build.digest };
    base.edit("GitRepository", "k-orc", #{ metadata: mark, spec: #{ ref: #{ commit: build.commit } } })
        .edit("Kustomization", "k-orc", #{ metadata: mark, spec: #{ images: images } })
}

fn notice(build) {
    `K-ORC's pinned image has expired, so commit ${build.commit} of its main branch takes its place. `
        + `KORC_COMMIT chooses another`
}

private fn is_given() {
    is_set("KORC_COMMIT") || is_set("KORC_IMAGE_DIGEST")
}

private fn image_of(rendered) {
    rendered.only("Kustomization", "k-orc").at("0.spec.images.0", ())
}

private fn pin_of(image) {
    image.at("digest", image.at("newTag", "latest"))
}
