//! Waits and deletes on a server that is silent, throttles, or forbids for a moment.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use crate::support::cluster::manifest;
use crate::support::command::succeed;
use crate::support::proxy::{self, Exchange};
use crate::support::{Cluster, eventually};

const NO_CONFIG_MAPS: &str = r#"{"metadata": {"resourceVersion": "1"}, "items": []}"#;

/// Holds the connection until the client gives up.
fn stall(mut exchange: Exchange) {
    std::io::copy(&mut exchange.client, &mut std::io::sink()).ok();
}

#[apply(case!)]
fn the_timeout_covers_discovery_lists_and_deletes() {
    let direct = Cluster::shared().namespace("stalling");
    direct.create(&manifest("v1", "ConfigMap", "a", ""));
    let stalling = |request: &'static str| {
        proxy::through(&direct, move |exchange, upstream| match exchange.line().starts_with(request) {
            true => stall(exchange),
            false => exchange.forward(upstream, u64::MAX),
        })
    };
    let proxies = ["GET /apis?", "GET /api/v1/namespaces/stalling/configmaps", "DELETE"].map(stalling);
    let waits: Vec<_> = proxies[..2].iter().map(|(here, _)| here.start("wait cm/a --timeout 1s")).collect();
    let delete = r#"object("cm", "a").delete(#{ timeout: 1 });"#;
    let deletes: Vec<_> = proxies.iter().map(|(here, _)| here.start_task(delete)).collect();
    // A request that ran into its own, longer deadline would say "did not answer".
    for wait in waits {
        wait.finish().exits(2).says(&["does not answer"]).never_says(&["did not answer"]);
    }
    for delete in deletes {
        delete.finish().exits(2).says(&["has not answered within 1s"]).never_says(&["did not answer"]);
    }
}

#[apply(case!)]
fn a_wait_looks_once_more_before_it_blames_the_lab() {
    let direct = Cluster::shared().namespace("last-look");
    direct.create(&manifest("v1", "ConfigMap", "a", ""));
    let is_watching = AtomicBool::new(false);
    let (here, _proxy) = proxy::through(&direct, move |exchange, upstream| match exchange.line() {
        line if line.contains("watch=true") => {
            is_watching.store(true, SeqCst);
            stall(exchange);
        }
        line if line.contains("/configmaps") && !is_watching.load(SeqCst) => {
            exchange.reply(200, NO_CONFIG_MAPS)
        }
        _ => exchange.forward(upstream, u64::MAX),
    });
    // Discovery comes first, so that the wait's own time is not spent on it.
    here.task(r#"serves("cm"); object("cm", "a").wait_exists(#{ timeout: 3 });"#).exits(0);
}

#[apply(case!)]
fn a_refusal_ends_a_wait_only_if_it_lasts() {
    let direct = Cluster::shared().namespace("refused");
    let (refusals, watches) = (Arc::new(AtomicUsize::new(4)), Arc::new(AtomicUsize::new(0)));
    let (left, opened) = (refusals.clone(), watches.clone());
    let (here, _proxy) = proxy::through(&direct, move |exchange, upstream| {
        // At first everything is refused, as by a server without its roles. Later only the kind is.
        let is_meant = opened.load(SeqCst) == 0 || exchange.line().contains("/configmaps");
        if is_meant
            && !exchange.line().contains("/version")
            && left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok()
        {
            return exchange.reply(403, r#"{"message": "it is forbidden"}"#);
        }
        if exchange.line().contains("watch=true") && opened.fetch_add(1, SeqCst) == 0 {
            left.store(3, SeqCst);
            return exchange.reply(200, "");
        }
        exchange.forward(upstream, u64::MAX);
    });
    let waiting = here.start("wait cm/a --timeout 1h");
    eventually("a second watch", || watches.load(SeqCst) > 1 || waiting.has_ended());
    succeed(direct.kubectl("create configmap a"));
    waiting.finish().exits(0);
    refusals.store(usize::MAX, SeqCst);
    here.run("wait cm/a --timeout 1h").exits(2).says(&["it is forbidden"]);
}
