//! The bundled deploy and teardown, on the stand-ins that punish a wrong order.

use super::weather::Weather;
use crate::stack::cycle::NOTHING_LEFT;
use crate::stack::lab::Lab;
use crate::support::command::succeed;

#[apply(full_case!)]
fn the_stack_comes_and_goes() {
    let Some(lab) = Lab::start("the stack behind a flaky proxy", "--platform --delay 0") else { return };
    let weather = Weather::over(&lab);
    let through = format!("--target external --yes --kubeconfig {}", weather.proxied.kubeconfig.display());
    let namespaces = || succeed(lab.kubectl("get namespaces --output name"));
    let before = namespaces();

    for seed in super::seeds(3) {
        eprintln!("seed {seed}");
        weather.reseed(seed);
        lab.run(&format!("up {through}"))
            .exits(0)
            .says(&["The infrastructure is deployed.", "labrig down --context proxied"]);
        let releases = lab.get("helmreleases --all-namespaces")["items"].take();
        let active: Vec<_> =
            releases.as_array().unwrap().iter().filter(|each| each["spec"]["suspend"] != true).collect();
        assert!(active.len() > 5);
        for release in active {
            let mut conditions = release["status"]["conditions"].as_array().unwrap().iter();
            assert!(conditions.any(|each| each["type"] == "Ready" && each["status"] == "True"), "{release}");
        }
        lab.run(&format!("down {through}")).exits(0).says(&[NOTHING_LEFT]);
        assert_eq!(namespaces(), before);
    }
    assert!(weather.troubles() > 50);
    lab.finish();
}
