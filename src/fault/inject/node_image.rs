//! The images that labrig itself chooses for a pod on a node.

use crate::bundle;
use crate::manifest::{self, Object};

/// A sandbox pulls nothing, and has this image on every node.
const SANDBOX_IMAGE: &str = "localhost/labrig/tools:1";

pub fn is_sandbox(node: &Object) -> bool {
    node["metadata"]["labels"]["labrig.dev/sandbox"] == "true"
}

pub fn image_for(node: &Object, chosen: Option<&str>) -> String {
    chosen.or(is_sandbox(node).then_some(SANDBOX_IMAGE)).map_or_else(debian_image, String::from)
}

pub fn debian_image() -> String {
    pinned_image("metal-stack/migration-ports/kustomization.yaml")
}

/// The image that a kustomization of `lab/` pins. kustomize can read a pin from nowhere else.
pub fn pinned_image(kustomization: &str) -> String {
    let documents = manifest::documents(bundle::lab_file(kustomization)).expect("a valid bundled file");
    let part = |key: &str| documents[0].value["images"][0][key].as_str().unwrap_or_default();
    format!("{}:{}@{}", part("name"), part("newTag"), part("digest"))
}
