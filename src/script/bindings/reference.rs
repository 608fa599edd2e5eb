//! The reference and the editors' definitions file, which are made from the bindings and kept current by a test.

use crate::script::host::api::{Api, Entry};

fn page(entries: &[Entry]) -> String {
    let mut page = String::from(
        "# Script reference\n\n\
         Generated from the bindings by `just reference`. [scripting.md](scripting.md) explains the language.\n\
         A parameter with `?` may be left out. Any function can be called as a method of its first argument.\n",
    );
    for section in entries.chunk_by(|a, b| a.section == b.section) {
        page += &format!("\n## {}\n\n| Function | What it does |\n|---|---|\n", section[0].section);
        page.extend(section.iter().map(|entry| format!("| `{}` | {} |\n", entry.signature, entry.doc)));
    }
    page
}

/// The format has no optional parameters, so a function is there once for each number of arguments.
fn definitions(entries: &[Entry]) -> String {
    let mut file = String::from("// Generated from labrig's bindings by `just reference`.\nmodule static;\n");
    for entry in entries {
        let (name, parameters, counts) = crate::script::host::api::parse_signature(entry.signature);
        // `default` is a reserved word.
        let typed = |name: &&str| format!("{}: ?", name.trim_end_matches('?').replace("default", "fallback"));
        for count in counts {
            let given: Vec<_> = parameters[..count].iter().map(typed).collect();
            file += &format!("\n/// {}\nfn {name}({}) -> ?;\n", entry.doc, given.join(", "));
        }
    }
    file
}

#[test]
fn the_reference_is_current() {
    let mut api = Api::default();
    super::register(&mut api, &mut rhai::Engine::new());
    for (name, content) in
        [("reference.md", page(&api.entries)), ("labrig.d.rhai", definitions(&api.entries))]
    {
        let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(name);
        if std::env::var_os("LABRIG_WRITE_REFERENCE").is_some() {
            std::fs::write(&path, &content).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == content, "{name}: run `just reference`");
    }
}
