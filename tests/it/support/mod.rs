//! What the tests share: running commands, clusters to run them on, and saying what cannot run here.

pub mod chaos_mesh;
pub mod cloud;
pub mod cluster;
pub mod command;
pub mod machine;
pub mod proxy;
pub mod verdict;
mod workspace;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use cluster::Cluster;
pub use command::{Ran, Running};
pub use workspace::Workspace;

pub const LABRIG: &str = env!("CARGO_BIN_EXE_labrig");

const WAIT_TIMEOUT: Duration = Duration::from_secs(180);

/// A path in this repository.
pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A page's first block in this language.
pub fn example(page: &str, language: &str) -> String {
    block(&std::fs::read_to_string(source(page)).unwrap(), language)
}

pub fn block(text: &str, language: &str) -> String {
    text.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap().into()
}

/// `just test-full` runs the whole of each matrix.
pub fn is_full() -> bool {
    std::env::var_os("LABRIG_TEST_FULL").is_some_and(|value| !value.is_empty())
}

/// `.ci/run` looks for the word.
pub fn skip(what: &str, lacking: &str) {
    crate::harness::ignore(format!("SKIPPED: {what} needs {lacking}"));
}

pub fn has_root(for_what: &str) -> bool {
    let is_root = nix::unistd::geteuid().is_root();
    if !is_root {
        skip(for_what, "root");
    }
    is_root
}

fn given_corpus() -> Option<PathBuf> {
    std::env::var_os("LABRIG_CORPUS").and_then(|corpus| Path::new(&corpus).canonicalize().ok())
}

/// For a test of what other projects have written.
pub fn corpus(for_what: &str) -> Option<PathBuf> {
    if given_corpus().is_none() {
        skip(for_what, "the corpus (LABRIG_CORPUS)");
    }
    given_corpus()
}

/// A folder with `crds/` and `cinder-api/`: the corpus, or else minimal ones of our own.
pub fn definitions() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        given_corpus().unwrap_or_else(|| {
            let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("minimal-corpus");
            command::succeed(
                duct::cmd!("python3", "-Bm", "stack.minimal_corpus", &folder).dir(source("tests/support")),
            );
            folder
        })
    });
    &FOLDER
}

#[track_caller]
pub fn eventually(what: &str, holds: impl FnMut() -> bool) {
    assert!(holds_in_time(holds), "timed out waiting for {what}");
}

fn holds_in_time(mut holds: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + WAIT_TIMEOUT;
    while !holds() {
        if Instant::now() >= deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    true
}
