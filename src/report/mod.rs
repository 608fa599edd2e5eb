//! Views of the event stream. They know nothing but events.

mod cause;
pub mod compare;
mod guest;
mod html;
mod junit;
pub mod markdown;
mod metrics;
mod records;
pub mod results;
pub mod screen;
pub mod story;
pub mod summary;
pub mod terminal;
#[cfg(test)]
mod tests;
mod track;
mod wording;

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::paths;
use story::Story;

/// What is made from a run's events.
pub const FILE_NAMES: [&str; 5] =
    [summary::FILE_NAME, "junit.xml", "report.md", "metrics.prom", "report.html"];

/// Writes each report but the verdict, also past one that fails. Returns the page's path.
pub fn write_all(story: &Story, directory: &Path) -> Result<PathBuf> {
    let [_, junit, markdown, metrics, page] = FILE_NAMES.map(|name| directory.join(name));
    let reports = [
        (&junit, junit::render(story)),
        (&markdown, Ok(markdown::render(story))),
        (&metrics, metrics::render(story)),
        (&page, Ok(html::render(story))),
    ];
    let written = reports.map(|(path, content)| paths::write(path, content?.as_bytes()));
    written.into_iter().collect::<Result<()>>().map(|()| page)
}
