//! Which tasks a run takes, and which must end before each may start.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use crate::base::error::{Result, bail};
use crate::base::text;
use crate::event::LeftOut;

#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct TaskSpec {
    pub name: String,
    pub about: String,
    pub heading: String,
    /// Pulled in, and run first.
    pub needs: Vec<String>,
    /// Run first if they are in the run anyway.
    pub after: Vec<String>,
    #[serde(rename = "off")]
    pub is_switched_off: bool,
    /// Runs only when it is named or needed.
    #[serde(rename = "on_request")]
    pub is_on_request: bool,
    /// No other task runs beside it.
    #[serde(rename = "alone")]
    pub is_alone: bool,
    /// Runs before every task, whichever were named.
    #[serde(rename = "guard")]
    pub is_guard: bool,
    #[serde(skip)]
    pub timeout: Option<Duration>,
}

pub struct Graph {
    pub tasks: Vec<TaskSpec>,
    index: HashMap<String, usize>,
}

/// A task of one run.
#[derive(Debug, PartialEq)]
pub struct Step {
    pub task: usize,
    pub follows: BTreeSet<usize>,
    pub left_out: Option<LeftOut>,
}

/// What is wrong with the declaration of a task.
pub struct Flaw {
    pub task: usize,
    pub message: String,
}

impl Graph {
    pub fn new(tasks: Vec<TaskSpec>) -> Result<Self, Vec<Flaw>> {
        let (mut index, mut flaws) = (HashMap::new(), Vec::new());
        for (task, spec) in tasks.iter().enumerate() {
            if index.insert(spec.name.clone(), task).is_some() {
                flaws.push(Flaw { task, message: format!("the task {:?} is declared twice", spec.name) });
            }
        }
        let graph = Self { tasks, index };
        for (task, spec) in graph.tasks.iter().enumerate() {
            let unknown = Self::predecessors(spec).into_iter().filter_map(|name| graph.find(name).err());
            flaws.extend(unknown.map(|error| Flaw { task, message: error.message }));
        }
        if flaws.is_empty() {
            let (mut cleared, mut tasks) = (BTreeSet::new(), 0..graph.tasks.len());
            flaws.extend(
                tasks.try_for_each(|task| graph.refuse_cycle(task, &mut Vec::new(), &mut cleared)).err(),
            );
        }
        if flaws.is_empty() { Ok(graph) } else { Err(flaws) }
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        match self.index.get(name) {
            Some(&task) => Ok(task),
            None => bail!(
                "unknown task {name:?}{}",
                text::suggestion(name, self.index.keys().map(String::as_str))
            ),
        }
    }

    /// The guards, one after another, then the named tasks with their needs. No name means all tasks.
    pub fn select(&self, names: &[String]) -> Result<Vec<Step>> {
        let all = || 0..self.tasks.len();
        let named: Vec<usize> = match names {
            [] => all().filter(|&task| !self.tasks[task].is_on_request).collect(),
            names => names.iter().map(|name| self.find(name)).collect::<Result<_>>()?,
        };
        let mut selected = self.reach(named, |spec| spec.needs.iter().collect(), |_| true);
        selected.extend(all().filter(|&task| self.tasks[task].is_guard));
        let guards: Vec<usize> = all().filter(|&task| self.tasks[task].is_guard).collect();
        let step = |&task: &usize| {
            // Order holds through tasks that are not in the run.
            let mut follows =
                self.reach(self.earlier(task), Self::predecessors, |task| !selected.contains(&task));
            follows.retain(|task| selected.contains(task));
            follows.extend(guards.iter().rfind(|&&guard| guard < task || !self.tasks[task].is_guard));
            Step { task, follows, left_out: None }
        };
        Ok(selected.iter().map(step).collect())
    }

    /// Whether `earlier` has ended by the time `task` starts, in any run that has both.
    pub fn is_before(&self, earlier: usize, task: usize) -> bool {
        let guard = |task: usize| self.tasks[task].is_guard;
        (guard(earlier) && (!guard(task) || earlier < task))
            || self.reach(self.earlier(task), Self::predecessors, |_| true).contains(&earlier)
    }

    /// Whether a task needs another, itself or through its needs.
    pub fn needs(&self, task: usize, other: usize) -> bool {
        task != other && self.reach(vec![task], |spec| spec.needs.iter().collect(), |_| true).contains(&other)
    }

    fn predecessors(spec: &TaskSpec) -> Vec<&String> {
        spec.needs.iter().chain(&spec.after).collect()
    }

    fn earlier(&self, task: usize) -> Vec<usize> {
        Self::predecessors(&self.tasks[task]).into_iter().map(|name| self.index[name]).collect()
    }

    fn reach(
        &self,
        mut queue: Vec<usize>,
        edges: fn(&TaskSpec) -> Vec<&String>,
        goes_through: impl Fn(usize) -> bool,
    ) -> BTreeSet<usize> {
        let mut reached = BTreeSet::new();
        while let Some(task) = queue.pop() {
            if reached.insert(task) && goes_through(task) {
                queue.extend(edges(&self.tasks[task]).into_iter().map(|name| self.index[name]));
            }
        }
        reached
    }

    fn refuse_cycle(
        &self,
        task: usize,
        path: &mut Vec<usize>,
        cleared: &mut BTreeSet<usize>,
    ) -> Result<(), Flaw> {
        if let Some(start) = path.iter().position(|&on_path| on_path == task) {
            let names: Vec<&str> =
                path[start..].iter().chain([&task]).map(|&task| &*self.tasks[task].name).collect();
            return Err(Flaw { task, message: format!("the tasks form a cycle: {}", names.join(" -> ")) });
        }
        if !cleared.contains(&task) {
            path.push(task);
            self.earlier(task)
                .into_iter()
                .try_for_each(|earlier| self.refuse_cycle(earlier, path, cleared))?;
            cleared.extend(path.pop());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tasks written as `name:needs:after`; a leading `!` makes a guard.
    fn graph(specs: &[&str]) -> Result<Graph, Vec<Flaw>> {
        let task = |spec: &&str| {
            let mut parts = spec.trim_start_matches('!').split(':');
            let name = parts.next().unwrap().to_string();
            let mut names = || parts.next().unwrap_or("").chars().map(String::from).collect();
            TaskSpec {
                name,
                needs: names(),
                after: names(),
                is_guard: spec.starts_with('!'),
                ..Default::default()
            }
        };
        Graph::new(specs.iter().map(task).collect())
    }

    fn selected(specs: &[&str], names: &str) -> Vec<String> {
        let graph = graph(specs).ok().unwrap();
        let name = |task: &usize| graph.tasks[*task].name.clone();
        let steps = graph.select(&names.chars().map(String::from).collect::<Vec<_>>()).unwrap();
        steps
            .iter()
            .map(|step| format!("{}:{}", name(&step.task), step.follows.iter().map(name).collect::<String>()))
            .collect()
    }

    #[test]
    fn needs_are_pulled_in_and_after_only_orders() {
        assert_eq!(selected(&["a", "b", "c:a:b"], "c"), ["a:", "c:a"]);
        assert_eq!(selected(&["a", "b", "c:a:b"], "cb"), ["a:", "b:", "c:ab"]);
    }

    #[test]
    fn order_holds_through_a_task_that_is_not_in_the_run() {
        assert_eq!(selected(&["a", "b:a", "c::b"], "ac"), ["a:", "c:a"]);
    }

    #[test]
    fn guards_run_in_turn_before_any_task() {
        assert_eq!(selected(&["a", "!g", "b", "!h"], "a"), ["a:h", "g:", "h:g"]);
    }

    #[test]
    fn a_cycle_is_refused_with_its_path() {
        let flaw = graph(&["a", "b:ad", "c:b", "d::c"]).err().unwrap();
        assert_eq!(flaw[0].message, "the tasks form a cycle: b -> d -> c -> b");
    }
}
