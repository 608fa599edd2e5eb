//! The teardown's emptying of OpenStack, on real Nova.

use serde_json::json;

use super::lab::{CLOUD, RunbookLab};
use crate::support::command::succeed;

const EXTERNAL: &str = "--target external";

/// A server of another project, one with a volume, and a volume with a backup and a snapshot.
const FILL: &str = r#"
    let post = |service, path, body| cloud.request(service, path, #{ method: "post", json: body });
    let server = cloud.resources("server", #{ name: "^lab-0$" })[0];
    let volumes = ["attached", "saved"].map(|name| post.call("block-storage", "volumes", #{ volume: #{ name: name, size: 1 } }).volume.id);
    for id in volumes {
        cloud.wait_status("volume", id, "available");
    }
    post.call("compute", `servers/${server.id}/os-volume_attachments`, #{ volumeAttachment: #{ volumeId: volumes[0] } });
    cloud.wait_status("volume", volumes[0], "in-use");
    post.call("block-storage", "backups", #{ backup: #{ name: "saved", volume_id: volumes[1] } });
    post.call("block-storage", "snapshots", #{ snapshot: #{ name: "saved", volume_id: volumes[1] } });
    post.call("compute", `servers/${server.id}/action`, #{ lock: () });

    let project = post.call("identity", "projects", #{ project: #{ name: "emptied", domain_id: "default" } }).project.id;
    let user = cloud.request("identity", "users", #{ query: #{ name: "admin" } }).users[0].id;
    let role = cloud.request("identity", "roles", #{ query: #{ name: "member" } }).roles[0].id;
    cloud.request("identity", `projects/${project}/users/${user}/roles/${role}`, #{ method: "put" });
    let clouds = parse_yaml(object("Secret", "openstack/controlplane-admin-password-cloud").secret_value("clouds.yaml"));
    clouds.clouds.admin.auth.project_name = "emptied";
    temporary(#{ apiVersion: "v1", kind: "Secret", metadata: #{ namespace: "default", name: "emptied" }, stringData: #{ "clouds.yaml": to_yaml(clouds) } });
    let tenant = openstack(#{ secret: "default/emptied" });
    let fields = #{ name: "tenants", networks: "none", imageRef: server.image.id, flavorRef: cloud.resources("flavor")[0].id };
    let made = tenant.request("compute", "servers", #{ method: "post", json: #{ server: fields } });
    tenant.wait_status("server", made.server.id, "ACTIVE");
"#;

fn counts(lab: &RunbookLab) -> String {
    let body = r#"let kinds = ["server", "backup", "snapshot", "volume"];
        print(`<${kinds.map(|kind| `${cloud.resources(kind, #{ all_tenants: 1 }).len()}`).join(" ")}>`);"#;
    lab.task(&format!("{CLOUD} {body}")).exits(0).stdout.split(['<', '>']).nth(1).unwrap().into()
}

#[apply(full_case!)]
fn only_the_labs_own_openstack_is_emptied_of_all_projects() {
    let Some(lab) = RunbookLab::turn("emptying OpenStack") else { return };
    lab.with_servers().task(&format!("{CLOUD} {FILL}")).exits(0);
    let filled = counts(&lab);
    let servers = filled.strip_suffix(" 1 1 2").unwrap();
    succeed(lab.kubectl("create namespace c5c3-system"));
    lab.run(&format!("adopt {EXTERNAL} --yes")).exits(0);

    let question = format!(
        "{servers} servers, 1 backup, 1 snapshot, 2 volumes of the ControlPlane openstack/controlplane"
    );
    lab.run(&format!("down {EXTERNAL}")).exits(2).says(&[&question]);
    lab.run(&format!("plan teardown servers {EXTERNAL}"))
        .exits(0)
        .says(&["delete the server ", "delete the snapshot "]);
    for spared in ["CONTROLPLANE_NAME=another", "EMPTY_OPENSTACK=false"] {
        lab.run(&format!("down servers {EXTERNAL} --yes --set {spared}")).exits(0);
    }
    assert_eq!(counts(&lab), filled);

    lab.run(&format!("down servers {EXTERNAL} --yes")).exits(0);
    assert_eq!(counts(&lab), "0 0 0 0");
    restore(&lab);
}

/// The other tests need the lab's own guests, whose pods boot their servers again.
fn restore(lab: &RunbookLab) {
    let project = r#"cloud.request("identity", "projects", #{ query: #{ name: "emptied" } }).projects[0].id"#;
    lab.task(&format!(
        "{CLOUD} cloud.request(\"identity\", \"projects/\" + {project}, #{{ method: \"delete\" }});"
    ))
    .exits(0);
    succeed(lab.kubectl("delete configmap inventory-cobaltcore --namespace labrig-system"));
    let again =
        json!({"spec": {"template": {"metadata": {"annotations": {"test.labrig.dev/emptied": "true"}}}}});
    lab.patch("daemonset/lab-guest --namespace openstack", again);
    succeed(lab.kubectl("rollout status daemonset/lab-guest --namespace openstack --timeout 600s"));
}
