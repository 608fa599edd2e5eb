//! `issues`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::cli::options::Common;
use crate::cli::{runs, session};
use crate::clients::github::{self, Issues};
use crate::event::{Verdict, secrets};
use crate::report::fold::summary::Summary;
use crate::report::fold::{cause, results};
use crate::report::render::markdown;
use crate::report::render::wording::{clip, title};

const NO_RUN: &str = "it left no run";
/// With the first cause, they stay below GitHub's limit of 65,536 characters.
const APPENDED_CHARACTERS: usize = 12_000;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  labrig issues nightly-soak RUN_DIR --append changed.txt

It reads GH_TOKEN, GITHUB_REPOSITORY and a workflow's other variables.")]
pub struct Arguments {
    /// What this run is called from night to night
    name: String,
    /// One that is missing or damaged is a cause too
    #[arg(value_name = "RUN_DIR", value_parser = runs::directory)]
    directory: PathBuf,
    /// A text to quote below the cause, such as the output of compare
    #[arg(long, value_name = "FILE")]
    append: Vec<PathBuf>,
}

#[derive(Default)]
struct Night {
    /// Its first cause, and what is said of it.
    red: Option<(String, String)>,
    passed: BTreeSet<String>,
}

pub fn run(common: &Common, Arguments { name, directory, append }: Arguments) -> Result<u8> {
    text::require_label(&name, "a nightly run")?;
    let (issues, mark, origin) =
        (Issues::from_environment()?, format!("<!-- labrig: {name} -->"), github::origin());
    let quote =
        |file: &PathBuf| Ok(markdown::block(&text::read_file(file)?, APPENDED_CHARACTERS / append.len()));
    let (quoted, night) =
        (append.iter().map(quote).collect::<Result<Vec<_>>>()?.join("\n\n"), Night::read(&directory));
    // A name comes from the lab, and must not mention anybody.
    let title_of = |cause: &str| {
        let words = cause
            .split(|c: char| !c.is_alphanumeric() && !"_./:,'-".contains(c))
            .filter(|word| !word.is_empty());
        format!("{name} is red: {}", clip(&words.collect::<Vec<_>>().join(" "), 150))
    };
    let mended: BTreeSet<_> = night.passed.iter().map(|cause| title_of(cause)).collect();
    let (mut done, mut failures) = (Vec::new(), Vec::new());
    let mut note = |verb: &str, title: &str, result: Result<()>| match result {
        Ok(()) => done.push([verb.to_owned(), title.to_owned()]),
        Err(error) => failures.push(error.within(title)),
    };
    session::runtime()?.block_on(async {
        let open = issues.open_with(&mark).await?;
        if let Some((cause, told)) = &night.red {
            let (title, body) =
                (title_of(cause), secrets::redact(&format!("{mark}\n{origin}\n\n{told}\n\n{quoted}")));
            match open.iter().find(|issue| issue.title == title) {
                Some(issue) => note("commented", &title, issues.comment(issue, &body).await),
                None => note("opened", &title, issues.create(&title, &body).await),
            }
        }
        let still_red = night.red.as_ref().map(|(cause, _)| title_of(cause));
        let is_mended =
            |title: &String| still_red.as_ref().is_none_or(|red| red != title && mended.contains(title));
        for issue in open.iter().filter(|issue| is_mended(&issue.title)) {
            let commented = issues.comment(issue, &format!("This is green again.\n\n{origin}")).await;
            note("closed", &issue.title, commented.and(issues.close(issue).await));
        }
        Ok::<_, Error>(())
    })?;
    let entries: Vec<_> =
        done.iter().map(|[action, title]| json!({"action": action, "title": title})).collect();
    common.print(json!({"issues": entries}), &text::table(&done))?;
    Error::all(failures).map(|()| 0)
}

impl Night {
    fn read(directory: &Path) -> Self {
        let summary = match Summary::read(directory) {
            Ok(summary) => summary,
            Err(why) => {
                return Self {
                    red: Some((NO_RUN.into(), markdown::block(&why.message, 2000))),
                    ..Self::default()
                };
            }
        };
        let passed =
            results::verdicts(&summary).into_iter().filter(|(_, (verdict, _))| *verdict == Verdict::Pass);
        Self {
            red: cause::first(&summary)
                .map(|cause| (title(cause.kind, cause.name), markdown::brief(&summary, &cause))),
            passed: passed.map(|((kind, name), _)| title(kind, name)).chain([NO_RUN.into()]).collect(),
        }
    }
}
