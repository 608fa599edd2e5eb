//! Relative links into a run directory, so that they hold when the folders are moved together.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// By default from the run directory itself.
#[derive(Default)]
pub struct Links(String);

impl Links {
    pub fn between(page_directory: &Path, run_directory: &Path) -> Self {
        let url = |path: &Path| {
            Url::from_directory_path(path.canonicalize().or_else(|_| std::path::absolute(path)).ok()?).ok()
        };
        let way = url(page_directory).zip(url(run_directory)).and_then(|(from, to)| from.make_relative(&to));
        let way = way.unwrap_or_default().replace('(', "%28").replace(')', "%29");
        Self(way.split('/').filter(|step| !step.is_empty()).map(|step| format!("{step}/")).collect())
    }

    /// Whatever the events hold, it is a path and no URL of its own.
    pub fn to(&self, path: &str) -> String {
        format!("./{}{}", self.0, utf8_percent_encode(path, ESCAPED))
    }
}
