//! The order of the modules in `docs/architecture.md`.

use regex::Regex;

use crate::support::source;

#[test]
fn imports_point_down_the_table() {
    let page = std::fs::read_to_string(source("docs/architecture.md")).unwrap();
    let rows: Vec<&str> =
        page.lines().filter_map(|line| line.strip_prefix("| `")?.split('|').next()).collect();
    let row_of =
        |module: &str| rows.iter().position(|row| row.split(['`', ',', ' ']).any(|word| word == module));
    let (paths, names) = (Regex::new(r"crate::(\w+|\{[^;]*\})").unwrap(), Regex::new(r"\w+").unwrap());
    let mut imports = 0;
    for file in walkdir::WalkDir::new(source("src")).into_iter().map(Result::unwrap) {
        let below = file.path().strip_prefix(source("src")).unwrap().with_extension("");
        let own = below.iter().next().unwrap_or_default().to_str().unwrap();
        if file.path().extension() != Some("rs".as_ref()) || ["lib", "main"].contains(&own) {
            continue;
        }
        let own_row = row_of(own).unwrap_or_else(|| panic!("{own} is not in the table"));
        let text = std::fs::read_to_string(file.path()).unwrap();
        for name in paths.captures_iter(&text).flat_map(|path| names.find_iter(path.get(1).unwrap().as_str()))
        {
            let Some(row) = row_of(name.as_str()) else { continue };
            assert!(row >= own_row, "{} imports {}", below.display(), name.as_str());
            imports += 1;
        }
    }
    assert!(imports > 100);
}
