//! The provisioner behind the default StorageClass. A volume is a directory that every node has at the
//! same path, so it follows its pod to any node, as network storage does.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use super::api::Api;
use super::files;
use super::node::SANDBOX_LABEL;
use crate::base::error::{Context, Result};

/// Where a node sees the volumes.
pub const ON_NODES: &str = "/var/lib/labrig/volumes";
const PROVISIONER: &str = "labrig.dev/sandbox";
const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
const CLASSES: &str = "/apis/storage.k8s.io/v1/storageclasses";
const CLAIMS: &str = "/api/v1/persistentvolumeclaims";
const VOLUMES: &str = "/api/v1/persistentvolumes";
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Provisioner {
    pub api: Api,
    pub dir: PathBuf,
}

impl Provisioner {
    /// Makes the default class, and serves claims for as long as the process runs.
    pub fn start(&self) -> Result<()> {
        files::create_dir(&self.dir)?;
        let default = json!({ "storageclass.kubernetes.io/is-default-class": "true" });
        let metadata = json!({ "name": "standard", "annotations": default });
        self.api.create(CLASSES, &json!({ "metadata": metadata, "provisioner": PROVISIONER }))?;
        self.follow(CLAIMS, Self::provision);
        self.follow(VOLUMES, Self::reclaim);
        Ok(())
    }

    /// Each watch begins with all that exists, so the next one tries again whatever failed.
    fn follow(&self, collection: &'static str, handle: fn(&Self, &Value, bool) -> Result<()>) {
        let this = self.clone();
        std::thread::spawn(move || {
            loop {
                for event in this.api.watch(collection) {
                    if let Err(error) = handle(&this, &event["object"], event["type"] == "DELETED") {
                        eprintln!("{collection}: {error}");
                    }
                }
                std::thread::sleep(RECONNECT_PAUSE);
            }
        });
    }

    fn provision(&self, claim: &Value, is_deleted: bool) -> Result<()> {
        let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
        // The controller manager sets this once it has found no existing volume for the claim.
        let is_asked = metadata["annotations"]["volume.kubernetes.io/storage-provisioner"] == PROVISIONER;
        if is_deleted || !is_asked || !spec["volumeName"].is_null() {
            return Ok(());
        }
        let reference = json!({
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "namespace": metadata["namespace"],
            "name": metadata["name"],
            "uid": metadata["uid"],
        });
        let name = format!("pvc-{}", text(&metadata["uid"]));
        if spec["volumeMode"] == "Block" || !spec["dataSourceRef"].is_null() || !spec["selector"].is_null() {
            let event = json!({
                "metadata": { "name": name },
                "involvedObject": reference,
                "type": "Warning",
                "reason": "ProvisioningFailed",
                "message": "a sandbox's volume is an empty directory: no block mode, data source or selector",
            });
            return self
                .api
                .create(&format!("/api/v1/namespaces/{}/events", text(&metadata["namespace"])), &event);
        }
        let class = self.api.read(&format!("{CLASSES}/{}", text(&spec["storageClassName"])))?;
        let any_node = json!({ "matchExpressions": [{ "key": SANDBOX_LABEL, "operator": "Exists" }] });
        let volume = json!({
            "metadata": { "name": name, "annotations": { PROVISIONED_BY: PROVISIONER } },
            "spec": {
                "claimRef": reference,
                "storageClassName": spec["storageClassName"],
                "accessModes": spec["accessModes"],
                "capacity": { "storage": spec["resources"]["requests"]["storage"] },
                "persistentVolumeReclaimPolicy": class["reclaimPolicy"],
                // Unlike a hostPath, it gets the pod's fsGroup.
                "local": { "path": format!("{ON_NODES}/{name}") },
                "nodeAffinity": { "required": { "nodeSelectorTerms": [any_node] } },
            },
        });
        let dir = self.dir.join(&name);
        if !dir.exists() {
            files::create_dir(&dir)?;
            fs::set_permissions(&dir, Permissions::from_mode(0o777)).context(dir.display())?;
        }
        self.api.create(VOLUMES, &volume)
    }

    fn reclaim(&self, volume: &Value, is_deleted: bool) -> Result<()> {
        let is_ours = volume["metadata"]["annotations"][PROVISIONED_BY] == PROVISIONER;
        let is_free = is_deleted || volume["status"]["phase"] == "Released";
        if !is_ours || !is_free || volume["spec"]["persistentVolumeReclaimPolicy"] != "Delete" {
            return Ok(());
        }
        // By its name, which cannot hold a slash, and not by a path that anybody may have written.
        let name = text(&volume["metadata"]["name"]);
        files::remove(&self.dir.join(name))?;
        if is_deleted { Ok(()) } else { self.api.delete(&format!("{VOLUMES}/{name}")) }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
