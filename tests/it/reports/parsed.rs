//! The reports as their formats' parsers see them.

use std::collections::BTreeMap;

use html5gum::{DefaultEmitter, Token, Tokenizer};
use openmetrics_parser::PrometheusValue;

pub type Labels = BTreeMap<String, String>;

#[derive(Default)]
pub struct Page {
    pub text: String,
    pub elements: Vec<(String, Labels)>,
}

impl Page {
    pub fn parse(html: &str) -> Self {
        let (mut page, mut emitter) = (Self::default(), DefaultEmitter::default());
        emitter.naively_switch_states(true);
        let text = |bytes: &[u8]| String::from_utf8(bytes.into()).unwrap();
        for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
            match token {
                Token::StartTag(tag) => {
                    let attributes = tag.attributes.iter().map(|(name, value)| (text(name), text(value)));
                    page.elements.push((text(&tag.name), attributes.collect()));
                }
                Token::String(string) => page.text += &text(&string),
                Token::Error(error) => panic!("{error:?}"),
                _ => {}
            }
        }
        page
    }

    /// For each path of this class, the left and right edges of its bars, in percent.
    pub fn bars(&self, class: &str) -> Vec<Vec<(f64, f64)>> {
        let paths =
            self.elements.iter().filter(|(name, attributes)| name == "path" && attributes["class"] == class);
        let edges = |bar: &str| {
            let parts: Vec<_> = bar.split(['M', ' ', 'H', 'V']).collect();
            (parts[1].parse().unwrap(), parts[3].parse().unwrap())
        };
        paths.map(|(_, attributes)| attributes["d"].split_terminator('z').map(edges).collect()).collect()
    }
}

/// The series of one metric.
pub fn series(metrics: &str, name: &str) -> Vec<(Labels, f64)> {
    let parsed = openmetrics_parser::prometheus::parse_prometheus(metrics).unwrap();
    let samples = parsed.families[name].iter_samples().map(|sample| {
        let PrometheusValue::Gauge(value) = &sample.value else { panic!("{name} is no gauge") };
        let labels = sample.get_labelset().unwrap();
        (labels.iter().map(|(name, value)| (name.clone(), value.clone())).collect(), value.as_f64())
    });
    samples.collect()
}

pub fn values(metrics: &str, name: &str) -> Vec<f64> {
    series(metrics, name).into_iter().map(|(_, value)| value).collect()
}

/// Each test case as `name: failure`, `name: error`, `name: skipped` or `name: passed`.
pub fn cases(junit: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(junit).unwrap();
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase")).map(|case| {
        let mut tags = case.children().map(|child| child.tag_name().name());
        let status = tags.find(|tag| ["failure", "error", "skipped"].contains(tag));
        format!("{}: {}", case.attribute("name").unwrap(), status.unwrap_or("passed"))
    });
    cases.collect()
}
