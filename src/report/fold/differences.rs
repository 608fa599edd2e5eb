//! What differs in the records of two runs, the nearest to the second's first cause first.

use serde::Serialize;

use super::cause;
use super::summary::Summary;
use crate::base::text;
use crate::event::{About, Fact};

#[derive(Serialize)]
pub struct Difference {
    pub about: About,
    pub subject: String,
    /// `None` where that run has not seen it, which does not say that the lab lacked it.
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Differences {
    pub changed: Vec<Difference>,
    /// Which of the runs has no record of its lab, if only one has.
    pub unrecorded: Option<&'static str>,
}

impl Differences {
    pub fn between(before: &Summary, after: &Summary) -> Self {
        let (old, new) = (&before.record, &after.record);
        let unrecorded =
            (old.has_lab() != new.has_lab()).then(|| if old.has_lab() { "after" } else { "before" });
        let of_new =
            new.facts().map(|fact| (fact, old.get(fact.about, &fact.object, &fact.part), Some(fact)));
        let gone = old.facts().filter(|fact| new.get(fact.about, &fact.object, &fact.part).is_none());
        let mut pairs: Vec<_> = of_new.chain(gone.map(|fact| (fact, Some(fact), None))).collect();
        pairs.retain(|(fact, old, new)| match old.zip(*new) {
            Some((old, new)) => !old.is_like(new),
            None => unrecorded.is_none() || fact.about == About::Setting,
        });
        let distance = distance_from_cause(after);
        pairs.sort_by_cached_key(|(fact, _, new)| {
            (new.is_none() && fact.about != About::Setting, distance(fact), fact.about)
        });
        let changed = pairs.into_iter().map(|(fact, old, new)| Difference {
            about: fact.about,
            subject: fact.subject(),
            before: old.map(Fact::shown),
            after: new.map(Fact::shown),
        });
        Self { changed: changed.collect(), unrecorded }
    }

    /// What is to be said beside the list, if anything.
    pub fn remark(&self) -> Option<String> {
        match self.unrecorded {
            Some(side) => {
                Some(format!("The run {side} has no record of its lab, so charts and images may differ too."))
            }
            None => self.changed.is_empty().then(|| "Nothing in their records differs.".into()),
        }
    }

    pub fn render(&self) -> String {
        let row = |it: &Difference| {
            let [before, after] = it.sides();
            [format!("{} {}", it.about, it.subject), format!("{before} > {after}")]
        };
        let table = text::table(&self.changed.iter().map(row).collect::<Vec<_>>());
        text::listing(table.lines().map(String::from).chain(self.remark()).collect())
    }
}

impl Difference {
    pub fn sides(&self) -> [&str; 2] {
        let absent = if self.about == About::Setting { "its default" } else { "not seen" };
        [&self.before, &self.after].map(|side| side.as_deref().unwrap_or(absent))
    }
}

/// Nearest is what the failure names, then a pod in trouble, then what its task applied, then their namespaces.
fn distance_from_cause(run: &Summary) -> impl Fn(&Fact) -> usize {
    let (mut named, mut troubled, mut task) = (String::new(), String::new(), "");
    if let Some(cause) = cause::first(run) {
        let suspects = cause::suspects(run, cause.at_ms);
        let hit = suspects.iter().map(|suspect| &*suspect.fault.what);
        named = [cause.name, &cause.detail].into_iter().chain(hit).collect::<Vec<_>>().join(" ");
        let logs = run.evidence.iter().take(1).flat_map(|evidence| &evidence.logs);
        troubled = logs.filter(|log| log.is_suspect).map(|log| format!("{} ", log.pod)).collect();
        task = cause.task;
    }
    move |fact| {
        let paths = [&fact.object, &fact.owner].map(|id| id.rsplit(' ').next().unwrap_or_default());
        let is_in = |words: &str| paths.iter().any(|path| text::mentions(words, path));
        let (namespace, name) = paths[0].split_once('/').unwrap_or_default();
        let nearness = [
            is_in(&named),
            is_in(&troubled),
            text::mentions(&named, name),
            run.record.applier(&fact.object) == Some(task),
            text::mentions(&named, namespace) || text::mentions(&troubled, namespace),
        ];
        nearness.iter().take_while(|is_near| !**is_near).count()
    }
}
