//! The reference and the editors' definitions file, which are made from the bindings and kept current by a test.

use super::engine;
use super::host::api::parse_signature;

#[cfg(test)]
fn page() -> String {
    let mut page = String::from(
        "# Script reference\n\n\
         Generated from the bindings by `just reference`. [scripting.md](../guide/scripting.md) explains the language.\n\
         A parameter with `?` may be left out. Any function can be called as a method of its first argument.\n",
    );
    for section in engine::new().1.chunk_by(|a, b| a.section == b.section) {
        page += &format!("\n## {}\n\n| Function | What it does |\n|---|---|\n", section[0].section);
        page.extend(section.iter().map(|entry| format!("| `{}` | {} |\n", entry.signature, entry.doc)));
    }
    page
}

/// The format has no optional parameters, so a function is there once for each number of arguments.
pub fn definitions() -> String {
    let mut file = String::from(
        "// labrig's functions, for an editor. `labrig init` writes this file.\nmodule static;\n",
    );
    for entry in engine::new().1 {
        let (name, parameters, counts) = parse_signature(entry.signature);
        let typed = parameters.iter().zip((entry.parameters)()).map(|(name, shape)| {
            // `default` is a reserved word.
            format!("{}: {}", name.trim_end_matches('?').replace("default", "fallback"), shape.script_type())
        });
        let typed: Vec<_> = typed.collect();
        for count in counts {
            let given = typed[..count].join(", ");
            file += &format!("\n/// {}\nfn {name}({given}) -> {};\n", entry.doc, entry.result);
        }
    }
    file
}

#[test]
fn the_reference_is_current() {
    for (name, content) in [("reference/functions.md", page()), ("labrig.d.rhai", definitions())] {
        let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(name);
        if std::env::var_os("LABRIG_WRITE_REFERENCE").is_some() {
            std::fs::write(&path, &content).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == content, "{name}: run `just reference`");
    }
}
