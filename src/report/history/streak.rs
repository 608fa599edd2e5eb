//! Checks that are red since one run: what changed then, the evidence, and the way back to the last green lab.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Check, Key, Run};
use crate::base::text;
use crate::event::{Evidence, secrets};
use crate::report::fold::cause;
use crate::report::fold::differences::Differences;
use crate::report::fold::summary::Summary;
use crate::report::render::wording::clip;

const MOST_DIFFERENCES: usize = 100;

pub struct Streak {
    pub checks: Vec<Key>,
    pub first_red: usize,
    pub last_red: usize,
    pub last_green: Option<usize>,
    /// The first red run's, as a title and a detail.
    pub cause: Option<(String, String)>,
    pub evidence: Option<Evidence>,
    pub differences: Option<Differences>,
    /// Of all that there are.
    pub difference_count: usize,
    pub rebuild: Option<String>,
    /// The last green run's, where the first red one had another.
    pub commit: Option<String>,
}

impl Streak {
    pub(super) fn all(runs: &[Run], checks: &BTreeMap<Key, Check>) -> Vec<Self> {
        let mut by_runs = BTreeMap::<_, Vec<_>>::new();
        for (key, check) in checks {
            if let Some(first_red) = check.first_red {
                by_runs.entry((first_red, check.last_green)).or_default().push((key.clone(), check.last_red));
            }
        }
        let streaks = by_runs.into_iter().map(|((first_red, last_green), checks)| {
            let (checks, last_reds): (Vec<_>, Vec<_>) = checks.into_iter().unzip();
            let last_red = last_reds.into_iter().flatten().max().unwrap_or(first_red);
            Self::explain(runs, checks, [first_red, last_red], last_green)
        });
        let mut streaks: Vec<_> = streaks.collect();
        streaks.sort_by_key(|streak| (Reverse(streak.last_red), streak.first_red));
        streaks
    }

    fn explain(
        runs: &[Run],
        checks: Vec<Key>,
        [first_red, last_red]: [usize; 2],
        last_green: Option<usize>,
    ) -> Self {
        let read = |index: usize| Summary::skim(&runs[index].directory).ok();
        let (red, green) = (read(first_red), last_green.and_then(read));
        let mut differences =
            green.as_ref().zip(red.as_ref()).map(|(green, red)| Differences::between(green, red));
        let difference_count = differences.as_ref().map_or(0, |all| all.changed.len());
        differences.iter_mut().for_each(|all| all.changed.truncate(MOST_DIFFERENCES));
        let [red_commit, green_commit] = [&red, &green].map(|run| run.as_ref()?.record.commit());
        Self {
            checks,
            first_red,
            last_red,
            last_green,
            cause: red
                .as_ref()
                .and_then(cause::first)
                .map(|cause| (cause.title(), clip(&cause.detail, 2000))),
            evidence: red.as_ref().and_then(|red| red.evidence.first().cloned()),
            differences,
            difference_count,
            rebuild: green.as_ref().zip(last_green).and_then(|(green, index)| rebuild(green, &runs[index])),
            commit: green_commit.filter(|_| green_commit != red_commit).map(String::from),
        }
    }
}

/// Only a deploy's own settings are known to be those of `up`.
fn rebuild(green: &Summary, run: &Run) -> Option<String> {
    green.record.facts().find(|fact| fact.about.is_pinnable())?;
    let (info, directory) = (&green.info, std::path::absolute(&run.directory).ok()?);
    let mut words = vec!["labrig".into(), "up".into(), "--like".into(), directory.display().to_string()];
    words.extend((!info.environment.is_empty()).then(|| format!("--env={}", info.environment)));
    let typed = shlex::split(&info.command.replace("--target=", "--target ")).unwrap_or_default();
    words.extend(typed.windows(2).filter(|pair| pair[0] == "--target").flatten().cloned());
    let settings =
        info.settings.iter().filter(|(_, value)| info.scenario == "deploy" && !value.contains(secrets::MASK));
    words.extend(settings.map(|(name, value)| format!("{name}={value}")));
    words.iter().all(|word| !word.contains('\0')).then_some(())?;
    Some(text::shell_line(&words))
}
