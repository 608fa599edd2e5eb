//! `report` and `compare`, and a run's share of a GitHub job's summary.

use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};

use console::style;
use serde_json::json;

use crate::base::error::{Context, Result, bail};
use crate::base::text;
use crate::cli::arguments::{Common, Format};
use crate::event::log::{self, Ending};
use crate::report::compare::Comparison;
use crate::report::fold::story::Story;
use crate::report::fold::summary::{self, Summary};
use crate::report::render::{markdown, results};
use crate::report::{self};

const STEP_SUMMARY: &str = "GITHUB_STEP_SUMMARY";

/// GitHub drops the whole summary of a step that is larger.
const STEP_SUMMARY_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct ReportArguments {
    /// The directory that holds the run's events.jsonl; the reports go there, or to --out
    run_dir: PathBuf,
}

#[derive(clap::Args)]
pub struct CompareArguments {
    /// The run directory to compare with
    before: PathBuf,
    /// The run directory to judge
    after: PathBuf,
    /// Pass though checks, faults or tasks of the first run are not in the second
    #[arg(long)]
    allow_missing: bool,
}

pub fn report(common: &Common, ReportArguments { run_dir }: ReportArguments) -> Result<u8> {
    if let Some(out) = common.out.as_ref().filter(|out| out.join(log::FILE_NAME).exists()) {
        bail!("{} already holds a run: give --out another directory, or leave it out", out.display());
    }
    let mut story = Story::default();
    if log::read(&run_dir, &mut story)? == Ending::Torn {
        warn(&format!("the last line of {} is cut off, and was left out", log::FILE_NAME));
    }
    story.close();
    let directory = std::path::absolute(common.out.as_ref().unwrap_or(&run_dir)).context("--out")?;
    story.summary.write_verdict_to(&directory.join(summary::FILE_NAME))?;
    let page = report::write_all(&story, &directory)?;
    append_step_summary(&story);
    crate::cli::write_stdout(&match common.format {
        Format::Human => format!("{}\nreport: {}", results::render(&story.summary), page.display()),
        Format::Json => {
            let mut document = story.summary.document();
            document["run_directory"] = json!(directory.to_string_lossy());
            format!("{document:#}")
        }
    })?;
    Ok(story.summary.verdict_code())
}

pub fn compare(common: &Common, arguments: CompareArguments) -> Result<u8> {
    let CompareArguments { before, after, allow_missing } = arguments;
    let comparison = Comparison::new(&Summary::read(&before)?, &Summary::read(&after)?);
    common.print(json!(comparison), &comparison.render())?;
    Ok(comparison.exit_code(allow_missing))
}

/// The summary is a courtesy, so trouble with it is only a warning.
pub fn append_step_summary(story: &Story) {
    if let Some(path) = std::env::var_os(STEP_SUMMARY).filter(|path| !path.is_empty())
        && let Err(error) = append_what_fits(story, Path::new(&path))
    {
        warn(&error.within(STEP_SUMMARY));
    }
}

fn append_what_fits(story: &Story, path: &Path) -> Result<()> {
    let mut file = std::fs::File::options().append(true).create(true).open(path).context(path.display())?;
    let room = STEP_SUMMARY_BYTES.saturating_sub(file.metadata().context(path.display())?.len());
    let versions = [markdown::render(story), markdown::headline(story)].map(|text| format!("\n{text}\n"));
    match versions.iter().find(|text| text.len() as u64 <= room) {
        Some(text) => file.write_all(text.as_bytes()).context(path.display()),
        None => bail!("it is at GitHub's limit of 1 MiB, so the report was not added"),
    }
}

pub fn warn(message: &impl Display) {
    let label = style("warning:").for_stderr().yellow().bold();
    crate::cli::write_stderr(format!("{label} {}", text::printable(&message.to_string())));
}
