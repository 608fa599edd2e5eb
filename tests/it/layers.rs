//! The layout that `docs/development/architecture.md` describes, of the source and of the scenarios.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use regex::Regex;

use crate::support::source;

/// Each file's path below the folder, and its text.
fn files(folder: &str, extension: &str) -> BTreeMap<String, String> {
    let paths = walkdir::WalkDir::new(source(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    let chosen = paths.filter(|path| path.is_file() && path.to_str().unwrap().ends_with(extension));
    let named = |path: PathBuf| {
        (
            path.strip_prefix(source(folder)).unwrap().display().to_string(),
            std::fs::read_to_string(path).unwrap(),
        )
    };
    chosen.map(named).collect()
}

/// `a::{b, c::{d}}` as `a::b` and `a::c::d`.
fn unfolded(tree: &str) -> Vec<String> {
    let (innermost, mut text) = (Regex::new(r"([\w:]*)\{([^{}]*)\}").unwrap(), tree.to_string());
    while let Some(found) = innermost.captures(&text) {
        let leaves = found[2].split(',').map(str::trim).filter(|leaf| !leaf.is_empty());
        let leaves: Vec<_> = leaves.map(|leaf| format!("{}{leaf}", &found[1])).collect();
        text = text.replacen(&found[0], &leaves.join(","), 1);
    }
    text.split(',').map(|path| path.trim().into()).collect()
}

/// From each module, such as `a::b`, to those that it names, through any re-export. A parent and its child are one.
fn imports(files: &BTreeMap<String, String>) -> BTreeMap<String, BTreeSet<String>> {
    let module = |file: &str| file.trim_end_matches(".rs").trim_end_matches("/mod").replace('/', "::");
    let texts: BTreeMap<_, _> = files
        .iter()
        .map(|(file, text)| (module(file), text.split("\nmod tests {").next().unwrap()))
        .collect();
    let (exports, paths) = (
        Regex::new(r"(?m)^pub use ([^;]*);").unwrap(),
        Regex::new(r"\b(?:crate|super)::(?:[\w:]*\{[^;]*\}|[\w:]+)").unwrap(),
    );
    let mut exported = BTreeMap::new();
    for (own, text) in &texts {
        for path in exports.captures_iter(text).flat_map(|found| unfolded(&found[1])) {
            exported
                .insert(format!("{own}::{}", path.rsplit("::").next().unwrap()), format!("{own}::{path}"));
        }
    }
    let resolve = |own: &str, path: String| {
        let mut parts: Vec<_> =
            if path.starts_with("crate") { Vec::new() } else { own.split("::").collect() };
        path.split("::").filter(|part| *part != "crate").for_each(|part| match part {
            "super" => _ = parts.pop(),
            part => parts.push(part),
        });
        let path = parts.join("::");
        let path = std::iter::successors(Some(&path), |path| exported.get(*path)).take(5).last().unwrap();
        let mut above = std::iter::successors(Some(path.as_str()), |path| Some(path.rsplit_once("::")?.0));
        above.find(|path| texts.contains_key(*path)).map(String::from)
    };
    let is_within = |one: &str, other: &str| format!("{one}::").starts_with(&format!("{other}::"));
    let of = |(own, text): (&String, &&str)| {
        let named = paths.find_iter(text).flat_map(|found| unfolded(found.as_str()));
        let named = named.filter_map(|path| resolve(own, path));
        (own.clone(), named.filter(|other| !is_within(own, other) && !is_within(other, own)).collect())
    };
    texts.iter().map(of).collect()
}

/// What is left when all that imports nothing, or that nothing imports, is taken away again and again.
fn circles(mut graph: BTreeMap<String, BTreeSet<String>>) -> Vec<String> {
    loop {
        let before = graph.clone();
        graph.retain(|own, named| {
            named.iter().any(|other| before.contains_key(other))
                && before.values().any(|named| named.contains(own))
        });
        if graph.len() == before.len() {
            return graph.into_keys().collect();
        }
    }
}

#[apply(case!)]
fn imports_point_down_the_table() {
    let page = std::fs::read_to_string(source("docs/development/architecture.md")).unwrap();
    let rows: Vec<&str> =
        page.lines().filter_map(|line| line.strip_prefix("| `")?.split('|').next()).collect();
    let row_of = |module: &str| {
        let top = module.split("::").next().unwrap();
        let row = rows.iter().position(|row| row.split(['`', ',', ' ']).any(|word| word == top));
        row.unwrap_or_else(|| panic!("{top} is not in the table"))
    };
    let graph = imports(&files("src", ".rs"));
    assert!(graph.values().flatten().count() > 1000);
    for (own, named) in graph.iter().filter(|(own, _)| !["lib", "main"].contains(&own.as_str())) {
        named.iter().for_each(|other| assert!(row_of(other) >= row_of(own), "{own} imports {other}"));
    }
}

#[apply(case!)]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(circles(imports(&files("src", ".rs"))), [""; 0]);
    let circular = [
        ("a/mod.rs", "pub use c::C;"),
        ("a/b.rs", "use crate::a::{x::{Y}, C};"),
        ("a/c.rs", "use super::b::B;"),
    ];
    assert_eq!(
        circles(imports(&circular.map(|(file, text)| (file.into(), text.into())).into())),
        ["a::b", "a::c"]
    );
}

#[apply(case!)]
fn the_stacks_words_stay_in_its_project() {
    let words = r"(?i)cobalt|c5c3|lab_chaos|dizzy|metadata.?agent|ovn|chassis|hypervisor|metal-?stack|metallb|shoot|shared-services";
    let words =
        Regex::new(&format!(r#"{words}|(?-i:"ControlPlane|CONTROLPLANE|/controlplane\b[^.]|\bWITH_[A-Z])"#))
            .unwrap();
    assert!(
        words.is_match("the c5c3.io group")
            && words.is_match("WITH_NFS")
            && !words.is_match("fluxcd.controlplane.io")
    );
    for (file, text) in files("src", "").into_iter().chain(files("scenarios/lib", "")) {
        // A test's data may be anybody's.
        let text =
            text.split("\nmod tests {").next().filter(|_| !file.ends_with("tests.rs")).unwrap_or_default();
        assert_eq!(words.find(text).map(|found| found.as_str()), None, "{file}");
    }
}

/// `None` for what all may import. Else the scenario, or the family of scenarios, whose part the file is.
fn owner(file: &str) -> Option<&str> {
    let parts: Vec<_> = file.split('/').skip(1).filter(|part| *part != "runbooks").collect();
    let name = parts[0].trim_end_matches(".rhai");
    (!file.starts_with("lib/") && name != "lib").then_some(if name.starts_with("soak") {
        "soak"
    } else {
        name
    })
}

#[apply(case!)]
fn no_scenario_imports_anothers_parts_and_lib_imports_no_stack() {
    let (files, import) = (files("scenarios", ".rhai"), Regex::new(r#"(?m)^import "(.*)""#).unwrap());
    let mut count = 0;
    for (file, text) in &files {
        for written in import.captures_iter(text).map(|found| format!("{}.rhai", &found[1])) {
            let plain = |path: PathBuf| {
                let mut parts = Vec::new();
                path.components().for_each(|part| match part {
                    Component::ParentDir => _ = parts.pop(),
                    part => parts.push(part.as_os_str().to_str().unwrap()),
                });
                parts.join("/")
            };
            let folders = [Path::new(file).parent().unwrap(), Path::new(""), Path::new("cobaltcore")];
            let found = folders
                .map(|folder| plain(folder.join(&written)))
                .into_iter()
                .find(|it| files.contains_key(it));
            let found = found.unwrap();
            let is_scenario = |file: &str| !file.starts_with("lib/") && file.matches('/').count() == 1;
            let is_whole = is_scenario(file) && is_scenario(&found);
            assert!(
                owner(&found).is_none() || owner(&found) == owner(file) || is_whole,
                "{file} imports {found}"
            );
            assert!(!file.starts_with("lib/") || found.starts_with("lib/"), "{file} imports {found}");
            count += 1;
        }
    }
    assert!(count > 300);
}

#[apply(case!)]
fn rhai_stays_within_120_columns() {
    for (file, text) in ["scenarios", "tests", "src"].into_iter().flat_map(|folder| files(folder, ".rhai")) {
        assert_eq!(text.lines().find(|line| line.chars().count() > 120), None, "{file}");
    }
}

/// This binary's harness would not see it.
#[apply(case!)]
fn no_test_has_rusts_own_attribute() {
    files("tests/it", ".rs").iter().for_each(|(file, text)| assert!(!text.contains("\n#[test]"), "{file}"));
}
