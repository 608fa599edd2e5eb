//! The functions that scripts call, a file for each group. A binding converts arguments and calls plain Rust.

mod checks;
mod data;
mod declarations;
mod faults;
mod flow;
mod helm;
mod invariants;
mod inventory;
mod local;
mod manifests;
mod numbers;
mod objects;
mod observing;
mod openbao;
mod openstack;
mod paths;
mod pods;
mod probes;
mod probing;
mod profile;
mod registries;
mod soaking;
mod targets;
mod terminal;
mod time;
mod trying;
mod waits;
mod watchers;

use rhai::Engine;

use super::host::api::Api;

pub fn register(api: &mut Api, engine: &mut Engine) {
    declarations::register(api);
    flow::register(api, engine);
    trying::register(api);
    checks::register(api);
    manifests::register(api);
    helm::register(api);
    registries::register(api);
    objects::register(api, engine);
    inventory::register(api);
    waits::register(api, engine);
    pods::register(api, engine);
    terminal::register(api, engine);
    observing::register(api);
    watchers::register(api, engine);
    probing::register(api);
    faults::register(api, engine);
    soaking::register(api);
    targets::register(api);
    probes::register(api);
    openbao::register(api, engine);
    openstack::register(api, engine);
    local::register(api);
    time::register(api, engine);
    data::register(api);
    numbers::register(api);
    profile::register(api);
}
