//! The functions that scripts call, a file for each group. A binding converts arguments and calls plain Rust.

mod checks;
mod data;
mod declarations;
mod faults;
mod flow;
mod local;
mod manifests;
mod objects;
mod observing;
mod openbao;
mod openstack;
mod pods;
mod probes;
mod soaking;
mod targets;
mod terminal;
mod time;
mod waits;
mod watchers;

use rhai::Engine;

pub use pods::Tunnels;

use super::api::Api;

pub fn register(api: &mut Api, engine: &mut Engine) {
    declarations::register(api);
    flow::register(api, engine);
    checks::register(api);
    manifests::register(api);
    objects::register(api, engine);
    waits::register(api, engine);
    pods::register(api, engine);
    terminal::register(api, engine);
    observing::register(api);
    watchers::register(api, engine);
    faults::register(api, engine);
    soaking::register(api);
    targets::register(api);
    probes::register(api);
    openbao::register(api, engine);
    openstack::register(api, engine);
    local::register(api);
    time::register(api, engine);
    data::register(api);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reference() -> String {
        let mut api = Api::default();
        register(&mut api, &mut Engine::new());
        let mut page = String::from(
            "# Script reference\n\n\
             Generated from the bindings by `just reference`. [scripting.md](scripting.md) explains the language.\n\
             A parameter with `?` may be left out. Any function can be called as a method of its first argument.\n",
        );
        for section in api.entries.chunk_by(|a, b| a.section == b.section) {
            page += &format!("\n## {}\n\n| Function | What it does |\n|---|---|\n", section[0].section);
            page.extend(section.iter().map(|entry| format!("| `{}` | {} |\n", entry.signature, entry.doc)));
        }
        page
    }

    #[test]
    fn the_reference_is_current() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md");
        if std::env::var_os("LABRIG_WRITE_REFERENCE").is_some() {
            std::fs::write(path, reference()).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == reference(), "run `just reference`");
    }
}
