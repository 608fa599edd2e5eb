//! `history`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;

use crate::base::error::{Context, Result, bail};
use crate::base::{paths, text};
use crate::cli::options::{self, Common};
use crate::cli::{output, runs};
use crate::event::log;
use crate::project::Project;
use crate::report::fold::summary::Summary;
use crate::report::history::{History, Run};
use crate::report::render::{self, html};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  labrig history --out history
  labrig history nights/a nights/b --format json
  labrig history --remove-older-than 90d")]
pub struct Arguments {
    /// In any order [default: the project's own]
    #[arg(value_name = "RUN_DIR", value_parser = runs::directory)]
    directories: Vec<PathBuf>,
    /// First remove those of the runs that ended longer ago
    #[arg(long, value_name = "AGE", value_parser = options::duration)]
    remove_older_than: Option<Duration>,
}

pub fn run(common: &Common, Arguments { mut directories, remove_older_than }: Arguments) -> Result<u8> {
    if directories.is_empty() {
        let own = runs::of_project(&Project::find(common.environment.as_deref())?)?;
        directories.extend(own.into_iter().map(|(_, directory)| directory));
    }
    let mut seen = HashSet::new();
    directories.retain(|directory| seen.insert(directory.canonicalize().unwrap_or(directory.clone())));
    let (mut history, mut removed) = (History::read(directories.clone()), HashSet::new());
    if let Some(age) = remove_older_than {
        for run in history.runs.iter().filter(|run| is_older(run, age)) {
            runs::remove(&run.directory)?;
            removed.insert(run.directory.clone());
        }
        output::write_stderr(format!("removed {}", text::count(removed.len(), "run")));
        directories.retain(|directory| !removed.contains(directory));
        history = History::read(directories);
    }
    for (directory, why) in &history.left_out {
        output::warn(&format!("{} is left out: {}", directory.display(), why.message));
    }
    if history.runs.is_empty() && remove_older_than.is_none() {
        bail!("there is no run to read");
    }
    let page = common.out.as_deref().map(|directory| write_page(&history, directory)).transpose()?;
    let mut document = render::history::document(&history);
    document["removed"] = json!(removed.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>());
    let place = page.map(|page| format!("\n\npage: {}", page.display())).unwrap_or_default();
    common.print(document, &format!("{}{place}", render::history::render(&history))).map(|()| 0)
}

/// A soak of days that began long ago may still be running.
fn is_older(run: &Run, age: Duration) -> bool {
    let has_ended_before = |summary: Summary| {
        let since_start = jiff::Timestamp::now().duration_since(run.started).as_millis();
        let written = run.directory.join(log::FILE_NAME).metadata().and_then(|file| file.modified());
        let is_silent = written.is_ok_and(|written| written.elapsed().is_ok_and(|silence| silence > age));
        since_start - i128::from(summary.elapsed_ms) > age.as_millis() as i128
            && (summary.is_finished || is_silent)
    };
    Summary::skim(&run.directory).is_ok_and(has_ended_before)
}

fn write_page(history: &History, directory: &Path) -> Result<PathBuf> {
    std::fs::create_dir_all(directory).context(format!("cannot create {}", directory.display()))?;
    let page = std::path::absolute(directory.join("history.html")).context("--out")?;
    paths::write(&page, html::history::render(history, directory).as_bytes()).map(|()| page)
}
