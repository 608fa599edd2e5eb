//! The issues of a red night, against a stand-in for GitHub's API.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::command::run;
use crate::support::{Ran, Workspace, proxy, source};

const BOT: &str = "github-actions[bot]";

/// It pages its lists, and answers 500 to a request that holds `broken`.
#[derive(Default)]
struct GitHub {
    jobs: Vec<Value>,
    issues: Vec<Value>,
    comments: Vec<(u64, String)>,
    broken: Option<&'static str>,
}

impl GitHub {
    fn answer(&mut self, line: &str, body: Value) -> (u16, Value) {
        let line = line.trim_end_matches(" HTTP/1.1");
        let (request, query) = line.split_once('?').unwrap_or((line, ""));
        let number = |name| query.split('&').find_map(|pair| pair.strip_prefix(name)?.parse::<usize>().ok());
        let size = number("per_page=").unwrap_or(30).min(100);
        let page =
            |all: &[Value]| json!(all.chunks(size).nth(number("page=").unwrap_or(1) - 1).unwrap_or_default());
        let text = body["body"].as_str().unwrap_or_default();
        let parts: Vec<_> = request.split('/').collect();
        match parts[..] {
            _ if self.broken.is_some_and(|broken| format!("{line}{}", body["title"]).contains(broken)) => {
                (500, json!({}))
            }
            _ if text.chars().count() > 65_536 => (422, json!({})),
            ["GET ", "repos", "o", "r", "actions", "runs", "7", "jobs"] => {
                (200, json!({"jobs": page(&self.jobs)}))
            }
            ["GET ", "repos", "o", "r", "issues"] if query.contains("state=open") => {
                (200, page(&self.issues))
            }
            ["POST ", "repos", "o", "r", "issues"] => {
                let mut opened = issue(1000 + self.issues.len(), body["title"].as_str().unwrap(), BOT);
                opened["body"] = text.into();
                self.issues.push(opened.clone());
                (201, opened)
            }
            ["POST ", "repos", "o", "r", "issues", number, "comments"] => {
                self.comments.push((number.parse().unwrap(), text.into()));
                (201, json!({}))
            }
            _ => (404, json!({})),
        }
    }
}

struct Night {
    here: Workspace,
    github: Arc<Mutex<GitHub>>,
    url: String,
}

impl Night {
    fn of(jobs: &[Value]) -> Self {
        let github = Arc::new(Mutex::new(GitHub { jobs: jobs.into(), ..GitHub::default() }));
        let served = github.clone();
        let address = proxy::serve(move |mut exchange| {
            if !exchange.head.contains("Authorization: Bearer a-token\r\n") {
                return exchange.reply(401, "{}");
            }
            let body = serde_json::from_str(&exchange.body()).unwrap_or_default();
            let (code, answer) = served.lock().unwrap().answer(exchange.line(), body);
            exchange.reply(code, &answer.to_string());
        });
        Self { here: Workspace::new(), github, url: format!("http://{address}") }
    }

    fn report_with(&self, changes: &[(&str, &str)]) -> Ran {
        let script = self.here.command("python3", &[source(".github/red_night.py").to_str().unwrap()]);
        let environment = [
            ("GITHUB_API_URL", self.url.as_str()),
            ("GH_TOKEN", "a-token"),
            ("GH_REPO", "o/r"),
            ("RUN_ID", "7"),
            ("RUN_URL", "https://github.invalid/runs/7"),
            ("REPORT_SHA", "abc123"),
            ("REPORTS_DIR", "runs"),
            ("GITHUB_STEP_SUMMARY", "summary.md"),
        ];
        // The first value of a variable wins.
        let script =
            changes.iter().chain(&environment).fold(script, |script, (name, value)| script.env(name, value));
        run(script).never_says(&["a-token", "Traceback"])
    }

    fn report(&self) -> Ran {
        self.report_with(&[])
    }

    /// A real run of labrig, whose task has this body, as the soak of a leg.
    fn soak(&self, leg: &str, body: &str) {
        self.here.write("soak.rhai", format!("task(\"soak\", || {{ {body} }});"));
        self.here.run(&format!("run soak.rhai --out runs/{leg}/soak"));
    }

    /// The title and the body of each issue that was opened.
    fn opened(&self) -> Vec<(String, String)> {
        let text = |issue: &Value, field: &str| Some(issue[field].as_str()?.to_owned());
        let issues = &self.github.lock().unwrap().issues;
        issues.iter().filter_map(|issue| text(issue, "title").zip(text(issue, "body"))).collect()
    }

    fn titles(&self) -> Vec<String> {
        self.opened().into_iter().map(|(title, _)| title.replace("Nightly chaos ", "")).collect()
    }
}

/// It took 60 minutes and a second.
fn job(name: &str, conclusion: &str) -> Value {
    json!({
        "name": name, "conclusion": conclusion, "html_url": "https://github.invalid/job", "labels": ["ubuntu-24.04"],
        "started_at": "2026-01-01T01:00:00Z", "completed_at": "2026-01-01T02:00:01Z",
    })
}

fn issue(number: usize, title: &str, author: &str) -> Value {
    json!({"number": number, "title": title, "user": {"login": author}})
}

#[apply(case!)]
fn each_failure_gets_one_issue_and_the_next_night_a_comment() {
    let night = Night::of(&[job("soak (sandbox)", "failure"), job("soak (kind)", "failure")]);
    night.soak("sandbox", r#"expect("fine", true); expect("stuck-objects", false, "a pod");"#);
    night.soak(
        "kind",
        r#"expect("stuck-objects", false, "a Nova"); expect("quiet-tail", false, "3 errors");"#,
    );
    night
        .here
        .write("runs/kind/soak/plan.json", "{}")
        .write("runs/kind/replay.txt", "labrig soak --replay it");

    night.report().exits(0).says(&["| kind | failure | 61 | stuck-objects, quiet-tail |"]);
    assert!(night.here.read("summary.md").contains("| sandbox | failure | 61 | stuck-objects |"));
    assert_eq!(night.titles(), ["suite stuck-objects is red", "suite quiet-tail is red"]);
    let body = &night.opened()[0].1;
    for part in ["runs/7", "abc123", "soak (kind)", "a pod", "a Nova", "--name runs-kind", "soak --replay it"]
    {
        assert!(body.contains(part), "no {part} in {body}");
    }

    // Only the lowest of the bot's own issues counts, on whichever page it is.
    let title = "Nightly chaos suite quiet-tail is red";
    let mut pull_request = issue(2, title, BOT);
    pull_request["pull_request"] = json!({});
    let others = (100..250).map(|number| issue(number, "another", BOT));
    let namesakes = [issue(1, title, "someone"), pull_request, issue(3, title, BOT)];
    night.github.lock().unwrap().issues.extend(others.chain(namesakes));
    night.report().exits(0);
    assert_eq!(night.opened().len(), 2);
    assert_eq!(
        night.github.lock().unwrap().comments.iter().map(|(on, _)| *on).collect::<Vec<_>>(),
        [1000, 3]
    );
}

#[apply(case!)]
fn a_green_night_files_nothing_unless_it_is_over_its_budget() {
    let mut own = job("soak (kind)", "success");
    own["labels"] = json!(["self-hosted"]);
    let night = Night::of(&[job("build", "success"), job("soak (sandbox)", "success"), own]);
    night.report().exits(0).says(&["| kind | success | 61 |", "61 of 600 minutes"]);
    assert_eq!(night.titles(), [""; 0]);
    night.report_with(&[("BUDGET_MINUTES", "60")]).exits(0);
    assert_eq!(night.titles(), ["run is over its runner budget"]);
}

#[apply(case!)]
fn a_red_leg_without_a_readable_failure_and_a_night_without_legs_are_findings() {
    let legs = ["missing", "garbled", "green", "unsure"];
    let night = Night::of(&legs.map(|leg| job(&format!("soak ({leg})"), "cancelled")));
    night.here.write("runs/garbled/soak/verdict.json", "{\"checks\": [");
    night.soak("green", r#"expect("fine", true);"#);
    night.soak("unsure", r#"undecided("memory-growth", "3 samples");"#);
    night.report().exits(0);
    assert_eq!(night.titles(), legs.map(|leg| format!("leg {leg} is red")));
    for ((_, body), why) in night.opened().iter().zip(["no report", "Unreadable", "no failure", "3 samples"])
    {
        assert!(body.contains(why) && !body.contains("Replay"), "{body}");
    }

    let night = Night::of(&[job("build", "failure"), job("soak (kind)", "skipped")]);
    night.report().exits(0);
    assert_eq!(night.titles(), ["run is red"]);
    assert!(night.opened()[0].1.contains("[build]"));
}

#[apply(case!)]
fn a_message_stays_in_its_fence_and_is_cut_at_a_line_end() {
    let night = Night::of(&[job("soak (kind)", "failure")]);
    let detail = format!("a\n```\n@someone <b>\r```\r# loud\n{}", "größer als erlaubt\n".repeat(5000));
    let check = json!({"name": "<b>|@x\n`y`", "verdict": "fail", "detail": detail});
    night.here.write("runs/kind/soak/verdict.json", json!({"checks": [], "faults": [check]}).to_string());
    night.report().exits(0);

    let (title, body) = &night.opened()[0];
    assert_eq!(title, "Nightly chaos suite b x y is red");
    assert!((59_900..=60_000).contains(&body.len()), "{}", body.len());
    let (inside, after) = body.split_once("\n```text\n").unwrap().1.split_once("\n```\n").unwrap();
    assert!(inside.split(['\n', '\r']).all(|line| line.starts_with("    ")));
    assert!(inside.contains("@someone <b>") && inside.ends_with("größer als erlaubt"));
    assert_eq!(after, "The rest is in the run's artifacts.");
}

#[apply(case!)]
fn bad_input_and_a_failed_listing_file_nothing_and_a_failed_issue_spares_the_others() {
    let night = Night::of(&[job("soak (sandbox)", "failure"), job("soak (kind)", "failure")]);
    night.report_with(&[("REPORTS_DIR", "")]).exits(1).says(&["Not set: REPORTS_DIR"]);
    night.report_with(&[("RUN_ID", "7/..")]).exits(1).says(&["whole numbers"]);
    for listing in ["/jobs", "/issues?"] {
        night.github.lock().unwrap().broken = Some(listing);
        night.report().exits(1).says(&["Nothing was filed"]);
    }
    assert_eq!(night.titles(), [""; 0]);

    night.github.lock().unwrap().broken = Some("leg sandbox");
    night.report().exits(1).says(&["Not filed: Nightly chaos leg sandbox is red"]);
    assert_eq!(night.titles(), ["leg kind is red"]);
}
