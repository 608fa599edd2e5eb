//! Samples, tables and networks.

use std::net::{IpAddr, Ipv4Addr};

use average::Mean;
use ipnet::{IpNet, Ipv4Net};
use prometheus_parse::{Scrape, Value};
use serde_json::json;

use crate::base::error::{Context, Error, Result};
use crate::script::host::api::Api;
use crate::script::host::convert::Data;

pub fn register(api: &mut Api) {
    api.section("Samples, tables and networks");
    api.add("mean(numbers)", "Their mean. An empty array is an error.", |Data(numbers): Data<Vec<f64>>| {
        mean(&numbers).map(Data)
    });
    api.add(
        "parse_metrics(text)",
        "The counters and gauges of a Prometheus page, each with `name`, `labels` and `value`.",
        |text: String| metrics(&text).map(Data),
    );
    api.add(
        "parse_tsv(text)",
        "The rows of tab-separated text, each an array. It has no quoting.",
        |text: String| rows(&text).map(Data),
    );
    api.add("is_ipv4(text)", "Whether it is an IPv4 address.", |text: String| {
        Ok(text.parse::<Ipv4Addr>().is_ok())
    });
    api.add(
        "is_ipv4_network(text)",
        "Whether it is an IPv4 CIDR, with no leading zero and no bit set behind its prefix.",
        |text: String| Ok(is_ipv4_network(&text)),
    );
    api.add(
        "covers(networks, network)",
        "Whether these CIDRs together hold all of a CIDR, or an address.",
        |networks: Vec<String>, wanted: String| covers(&networks, &wanted),
    );
}

fn mean(numbers: &[f64]) -> Result<f64> {
    let mean = Some(numbers.iter().collect::<Mean>()).filter(|mean| !mean.is_empty());
    mean.map(|mean| mean.mean()).ok_or_else(|| Error::script("there is no mean of an empty array"))
}

fn metrics(text: &str) -> Result<Vec<serde_json::Value>> {
    let scrape = Scrape::parse(text.lines().map(|line| Ok(line.into()))).context("parse_metrics")?;
    let plain = scrape.samples.iter().filter_map(|sample| match sample.value {
        Value::Counter(value) | Value::Gauge(value) | Value::Untyped(value) => {
            Some(json!({"name": sample.metric, "labels": *sample.labels, "value": value}))
        }
        Value::Histogram(_) | Value::Summary(_) => None,
    });
    Ok(plain.collect())
}

fn rows(text: &str) -> Result<Vec<Vec<String>>> {
    let mut format = csv::ReaderBuilder::new();
    let reader =
        format.delimiter(b'\t').has_headers(false).flexible(true).quoting(false).from_reader(text.as_bytes());
    reader.into_deserialize().collect::<Result<_, _>>().context("parse_tsv")
}

/// Some readers take a leading zero for octal.
fn is_ipv4_network(text: &str) -> bool {
    text.parse::<Ipv4Net>().is_ok_and(|network| network.trunc().to_string() == text)
}

fn covers(networks: &[String], wanted: &str) -> Result<bool> {
    let parse = |text: &str| {
        text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).context(format!("{text:?}"))
    };
    let (networks, wanted) =
        (networks.iter().map(|text| parse(text)).collect::<Result<_>>()?, parse(wanted)?);
    Ok(IpNet::aggregate(&networks).iter().any(|network| network.contains(&wanted)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn networks_cover_together_what_none_does_alone() {
        let halves = ["0.0.0.0/1", "128.0.0.0/1"].map(String::from);
        assert_eq!(
            ["0.0.0.0/0", "10.1.2.3", "::/0"].map(|it| covers(&halves, it).unwrap()),
            [true, true, false]
        );
        assert!(!covers(&halves[..1], "0.0.0.0/0").unwrap() && covers(&halves, "everywhere").is_err());
    }

    #[test]
    fn a_network_has_one_spelling() {
        assert!(is_ipv4_network("10.0.0.0/8") && is_ipv4_network("0.0.0.0/0"));
        for text in ["10.0.0.1/8", "010.0.0.0/8", "10.0.0.0", "10.0.0.0/33", "::/0", " 10.0.0.0/8"] {
            assert!(!is_ipv4_network(text), "{text}");
        }
    }

    #[test]
    fn samples_and_rows_are_read() {
        assert_eq!((mean(&[1.0, 2.0, 6.0]), mean(&[]).is_err()), (Ok(3.0), true));
        let page = metrics("# TYPE a gauge\na 1.5e+03\nb{name=\"x\"} 1\nnoise\n").unwrap();
        assert_eq!(
            (page.len(), &page[0]["value"], &page[1]["labels"]["name"]),
            (2, &json!(1500.0), &json!("x"))
        );
        assert_eq!(rows("a\t\"b\t\r\nc\n").unwrap(), [vec!["a", "\"b", ""], vec!["c"]]);
    }
}
