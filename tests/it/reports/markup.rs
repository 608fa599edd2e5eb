//! Markup in what a lab says stays text in every format.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use super::parsed::{Page, series};
use super::written::Log;
use crate::support::Workspace;

const MARKUP: &str = r#"</title></pre><script>x()</script>"' onclick="x()" ]]> &amp; <!-- ![i](u) [l](u) ``` `a` \| | ~~s~~ _e_ \n"#;
const CONTROLS: &str = "\0\u{1}\u{1b}]\u{b}\u{ffff}\r";

/// A run with the same text in every field that takes text.
fn reported() -> Workspace {
    let said = format!("{MARKUP}{CONTROLS}end\n```\n# heading\n<img src=u>\\");
    let mut log = Log::new(&said, json!({&said: []}));
    let kinds = "connected task_started fault_started fault_injected observing sampled signalled gap warning \
                 waiting output replay checked checked fault_judged task_finished";
    for (kind, at_ms) in kinds.split(' ').zip((1000..).step_by(1000)) {
        let mut event = json!({
            "event": kind, "verdict": "fail", "outcome": "failed", "health": "red", "ok": false, "wait": 1,
            "sequence": 1, "started_ms": 1, "latency_ms": 500, "since_ms": 1, "outage_ms": 1, "recovery_ms": 1,
            "signals": [], "findings": [said],
            "observers": [{"name": said, "node": said, "requests": 1, "failed": 1, "outage_ms": 1}],
        });
        for field in "cluster name node what observer signal text command detail".split(' ') {
            event[field] = json!(said);
        }
        log.add(at_ms, &said, event);
    }
    let here = Workspace::new();
    log.save(&here, "run");
    here.run("report run").exits(1).never_says(&["\u{1b}"]);
    here
}

#[apply(case!)]
fn the_page_has_no_foreign_element_and_refers_to_nothing_outside() {
    let page = Page::parse(&reported().read("run/report.html"));
    assert!(page.text.matches(MARKUP).count() > 20);
    for (name, attributes) in &page.elements {
        assert!(!["script", "img"].contains(&name.as_str()), "{name}");
        assert!(attributes.keys().all(|key| !key.starts_with("on") && key != "src"), "{attributes:?}");
        assert!(
            attributes.get("href").is_none_or(|to| to.starts_with('#') || to == "data:,"),
            "{attributes:?}"
        );
    }
    assert!(!page.text.contains("url(") && !page.text.contains("@import"));
}

#[apply(case!)]
fn the_xml_is_well_formed_and_keeps_the_text() {
    let xml = reported().read("run/junit.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let failures: Vec<_> = document.descendants().filter(|node| node.has_tag_name("failure")).collect();
    assert_eq!(failures.len(), 4);
    for failure in failures {
        assert!(failure.attribute("message").unwrap().starts_with(MARKUP));
        assert!(failure.parent().unwrap().attribute("name").unwrap().starts_with(MARKUP));
        assert!(failure.text().unwrap().contains("end\n```\n# heading\n<img src=u>"));
    }
}

#[apply(case!)]
fn the_markdown_has_no_foreign_markup() {
    let (markdown, mut text) = (reported().read("run/report.md"), String::new());
    for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Text(part) | Event::Code(part) => text += &part,
            Event::Start(Tag::Heading { level, .. }) => assert!(level as u8 > 1),
            Event::Html(_)
            | Event::InlineHtml(_)
            | Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::Emphasis | Tag::Strikethrough) => {
                panic!("{event:?} in {markdown}")
            }
            _ => {}
        }
    }
    assert!(text.matches(MARKUP).count() > 10, "{text}");
    assert_eq!(text.matches(MARKUP).count(), text.matches("<script>").count(), "{text}");
}

#[apply(case!)]
fn the_metrics_labels_keep_the_text() {
    let metrics = reported().read("run/metrics.prom");
    for (name, label) in [("labrig_probe_requests", "observer"), ("labrig_fault_outage_max_seconds", "node")]
    {
        let [(labels, _)] = &series(&metrics, name)[..] else { panic!("{metrics}") };
        for value in [&labels[label], &labels["scenario"]] {
            assert!(value.starts_with(MARKUP) && value.ends_with("\n<img src=u>\\"), "{value}");
        }
    }
}
