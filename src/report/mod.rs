//! Views of the event stream. They know nothing but events.

pub mod compare;
pub mod fold;
pub mod history;
pub mod render;
pub mod screen;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use crate::base::error::Result;
use crate::base::paths;
use fold::story::Story;

/// What is made from a run's events.
pub const FILE_NAMES: [&str; 5] =
    [fold::verdict::FILE_NAME, "junit.xml", "report.md", "metrics.prom", "report.html"];

/// Writes each report but the verdict, also past one that fails. Returns the page's path.
pub fn write_all(story: &Story, directory: &Path) -> Result<PathBuf> {
    let [_, junit, markdown, metrics, page] = FILE_NAMES.map(|name| directory.join(name));
    let reports = [
        (&junit, render::junit::render(story)),
        (&markdown, Ok(render::markdown::render(story))),
        (&metrics, render::metrics::render(story)),
        (&page, Ok(render::html::render(story))),
    ];
    let written = reports.map(|(path, content)| paths::write(path, content?.as_bytes()));
    written.into_iter().collect::<Result<()>>().map(|()| page)
}
