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
    pinned_image("debian")
}

/// By its name in `probes/images.yaml`.
pub fn pinned_image(name: &str) -> String {
    let read = |text| manifest::documents(text).expect("a valid bundled file").remove(0).value;
    let kustomization =
        read(bundle::lab_file(read(bundle::probe("images.yaml"))[name].as_str().unwrap_or_default()));
    let part = |key: &str| kustomization["images"][0][key].as_str().unwrap_or_default();
    format!("{}:{}@{}", part("name"), part("newTag"), part("digest"))
}
