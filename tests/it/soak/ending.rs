//! Which OpenStack a soak audits at its end.

use serde_json::json;

use crate::faults::bare::Bare;
use crate::support::cluster::{definition, manifest};
use crate::support::command::succeed;
use crate::support::verdict::assert_check;
use crate::support::{Ran, cloud};

const AUDITS: [&str; 3] = ["no leaked OpenStack resource", "stuck-resources", "placement-audit"];

fn audit(lab: &Bare, name: &str, arguments: &str) -> Ran {
    let text = format!(
        r#"import "lib/lab_soak/ending" as ending;
        setting("SOAK_PATIENCE", seconds(1), "");
        let plane = #{{ name: "{name}", namespace: "audited" }};
        task("a", || ending::audit(plane, ending::prepare(plane)));"#
    );
    lab.write("s.rhai", text).run(&format!("run s.rhai --format json {arguments}"))
}

#[apply(case!)]
fn the_openstack_audits_follow_the_control_planes_name_and_are_never_dropped_silently() {
    let lab = Bare::turn("audited");
    let are_open = |ran: Ran, secret: &str| {
        let verdict = ran.exits(3).json();
        AUDITS.iter().for_each(|name| assert_check(&verdict, name, "inconclusive", secret));
    };
    audit(&lab, "controlplane", "").exits(0).never_says(&AUDITS);
    are_open(audit(&lab, "blue", ""), "audited/blue-admin-password-cloud");
    are_open(audit(&lab, "controlplane", "--set CLOUD_SECRET=audited/absent"), "audited/absent");

    lab.create(&definition("ControlPlane", "c5c3.io"));
    succeed(lab.kubectl("wait --for condition=Established crd/controlplanes.c5c3.io"));
    lab.create(&manifest("c5c3.io/v1", "ControlPlane", "blue", ""));
    are_open(audit(&lab, "controlplane", ""), "audited/controlplane-admin-password-cloud");

    let address = cloud::serve(|_, _| None);
    let auth = json!({"auth_url": format!("http://{address}/identity/v3"), "username": "u", "password": "pass-word"});
    let data = json!({"clouds.yaml": json!({"clouds": {"admin": {"auth": auth}}}).to_string()});
    lab.create(&manifest("v1", "Secret", "blue-admin-password-cloud", &format!("stringData: {data}")));
    // The tunnel leads to Services only, so the attempt to log in is what shows.
    audit(&lab, "blue", "").exits(2).says(&[&format!("cannot log in at http://{address}")]);
    succeed(lab.kubectl("delete crd controlplanes.c5c3.io"));
}
