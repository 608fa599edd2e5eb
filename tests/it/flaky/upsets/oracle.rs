//! What is wrong with a run, by the seed's plan and by what kubectl reads past the proxy.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::plan::{Plan, Upset};

/// `upset` is the one that really came.
pub fn wrong_exit(plan: &Plan, upset: Option<Upset>, code: Option<i32>) -> Option<String> {
    let Some(code) = code else { return Some("it hung, or died without cleaning up".into()) };
    let is_right = match upset {
        Some(Upset::Signal { signal, .. }) => code == 128 + signal as i32,
        Some(Upset::Restart) => (1..=3).contains(&code) || (code == 0 && !plan.is_hopeless()),
        // A busy machine may cost the run its lock, which is inconclusive.
        None if plan.is_hopeless() => code == 1 || code == 3 || (code == 2 && plan.is_mistaken()),
        None => code == 3 || (code == 0 && plan.upset.is_none()),
    };
    (!is_right).then(|| format!("it exited {code}"))
}

pub fn open_faults(objects: &Value, records: &Value) -> Vec<String> {
    let mut found = Vec::new();
    for (name, pointer, prior) in
        [("web", "/spec/replicas", json!(2)), ("app", "/spec/secretKeyRef/name", json!("found"))]
    {
        let value = named(objects, name).and_then(|object| object.pointer(pointer));
        if value != Some(&prior) {
            found.push(format!("{pointer} of {name} stays {value:?}"));
        }
    }
    let left = names(objects).filter(|name| name.starts_with("labrig-")).chain(names(records));
    found.extend(left.map(|name| format!("{name} stays")));
    found
}

/// The tasks of a run that passed, of which the cluster shows no trace.
pub fn undone_work(plan: &Plan, objects: &Value) -> Vec<String> {
    let exists = |name| named(objects, name).is_some();
    let went_and_came_back = |name| {
        named(objects, name).is_some_and(|object| object["metadata"]["generation"].as_i64() >= Some(3))
    };
    let is_done = |task: &str| match task {
        "apply" => exists("planted") && exists("made"),
        "delete" => !exists("doomed"),
        "scale" => went_and_came_back("web"),
        "swap" => went_and_came_back("app"),
        _ => true,
    };
    plan.tasks.iter().filter(|task| !is_done(task)).map(|task| format!("it passed without {task}")).collect()
}

pub fn leaks(plan: &Plan, shown: &str) -> Vec<String> {
    let forms = plan.secrets.iter().flat_map(|secret| {
        // Whatever stands before it, one of these lines up with base64's groups of three.
        let in_base64 = (0..3).map(|skipped| BASE64_STANDARD.encode(&secret[skipped..skipped + 15]));
        [secret.clone(), hex::encode(secret)].into_iter().chain(in_base64)
    });
    let lines = forms.filter_map(|form| shown.lines().find(|line| line.contains(&form)));
    lines.map(|line| format!("a secret shows in {line:.300}")).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list["items"].as_array().unwrap().iter()
}

fn names(list: &Value) -> impl Iterator<Item = &str> {
    items(list).map(|object| object["metadata"]["name"].as_str().unwrap())
}

fn named<'a>(list: &'a Value, name: &str) -> Option<&'a Value> {
    items(list).find(|object| object["metadata"]["name"] == name)
}

#[apply(case!)]
fn the_oracle_sees_each_kind_of_wrong() {
    let (calm, hopeless, signalled) = (Plan::of(0), Plan::of(1), Plan::of(2));
    assert!(wrong_exit(&calm, None, Some(0)).is_none() && wrong_exit(&calm, None, None).is_some());
    assert!(wrong_exit(&hopeless, None, Some(0)).is_some());
    assert!(wrong_exit(&signalled, signalled.upset.as_ref().map(|upset| upset.0), Some(0)).is_some());

    let web = json!({"metadata": {"name": "web", "generation": 2}, "spec": {"replicas": 0}});
    let app =
        json!({"metadata": {"name": "app", "generation": 1}, "spec": {"secretKeyRef": {"name": "found"}}});
    let objects = json!({"items": [web, app, {"metadata": {"name": "labrig-1"}}]});
    assert_eq!(open_faults(&objects, &json!({"items": [{"metadata": {"name": "record"}}]})).len(), 3);
    assert!(!undone_work(&calm, &objects).is_empty());

    assert!(leaks(&calm, "***").is_empty());
    for before in ["", "a", "ab"] {
        let text = format!("{before}{}", calm.secrets[1]);
        assert!(!leaks(&calm, &text).is_empty() && !leaks(&calm, &BASE64_STANDARD.encode(text)).is_empty());
    }
}
