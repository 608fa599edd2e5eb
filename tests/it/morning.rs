//! The morning after a red night: the record, the evidence, the history, and the same lab again. And detached runs.

mod detached;
mod history;
mod nights;
mod record;

use crate::support::Workspace;
use crate::support::command::succeed;

/// Commits all but the runs, and returns the commit.
fn commit(here: &Workspace) -> String {
    let git = |words: &str| {
        let words = format!("-c user.name=test -c user.email=test@example.invalid {words}");
        succeed(here.command("git", &words.split(' ').collect::<Vec<_>>()))
    };
    here.write(".gitignore", "state\nnights\nkubectl\nhelm\nignored.txt\n");
    for words in ["init --quiet", "add --all", "commit --quiet --no-gpg-sign --message change"] {
        git(words);
    }
    git("rev-parse HEAD")
}

/// The files that a page links to, each of which must exist.
#[track_caller]
fn linked(here: &Workspace, page: &str) -> Vec<String> {
    let (text, base) = (here.read(page), reqwest::Url::from_file_path(here.path(page)).unwrap());
    let links = regex::Regex::new(r#"(?:href="|\]\()(\./[^")]*)"#).unwrap();
    let files = links.captures_iter(&text).map(|link| base.join(&link[1]).unwrap().to_file_path().unwrap());
    files
        .map(|file| std::fs::read_to_string(&file).unwrap_or_else(|_| panic!("{page} links to {file:?}")))
        .collect()
}
