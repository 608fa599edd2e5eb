//! "Gone" and "none" need a kind and a name that can exist, and a server that could know.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use super::with_kind;
use crate::support::cluster::manifest;
use crate::support::command::succeed;
use crate::support::{Cluster, proxy};

#[apply(case!)]
fn a_kind_that_no_server_has_is_refused_unless_it_may_be_unserved() {
    let here = with_kind("spelling", "Sprocket");
    for (awaited, said) in [
        ("secrte/a --for delete", "did you mean \"Secret\""),
        ("secrte/a --for delete --if-served", "did you mean \"Secret\""),
        ("Deploymnt/a", "did you mean \"Deployment\""),
        ("sproket/a", "did you mean \"Sprocket\""),
        ("sprockets.speling.test/a", "did you mean \"Sprocket.spelling.test\""),
        ("job.apps/a", "did you mean \"Job.batch\""),
        ("unheard/a --for delete", "--if-served"),
        ("all -l a=b --for delete", "category"),
        ("cm,secret -l a=b --for delete", "not one kind"),
    ] {
        here.run(&format!("wait {awaited} --timeout 1h")).exits(2).says(&[said]);
    }
    here.run("wait unheard/a --timeout 0").exits(2).says(&["does not serve the kind unheard"]);
    here.run("wait unheard/a --timeout 0 --if-served").exits(1);

    for call in ["list()", "exists()", "delete()", "wait_gone()"] {
        here.task(&format!(r#"objects("Unheard.a.test").{call};"#)).exits(2).says(&["if_served()"]);
    }
    let optional = r#"let none = objects("Unheard.a.test").if_served(); none.delete(); none.wait_gone();
        expect("none", !none.exists() && !serves("Unheard.a.test"));"#;
    here.task(optional).exits(0);
    here.task(r#"serves("Deploymnt");"#).exits(2);
    here.write("a.yaml", manifest("v1", "Deployment", "a", ""));
    here.task(r#"manifests("a.yaml").delete();"#).exits(2).says(&["Deployment.apps"]);

    let removed = r#"let all = objects("Sprocket"); all.list(); object("crd", "sprockets.spelling.test").delete();
        all.wait_gone(); expect("none", !all.exists());"#;
    here.task(removed).exits(0);
}

#[apply(case!)]
fn what_no_object_can_be_called_is_refused() {
    let here = Cluster::shared().namespace("naming");
    for awaited in
        ["cm naming/a", "cm a,b", "cm/A", "cm/a_b", "ns/a.b", "role/a*", "cm/a -n Naming", "cm -l a -n *"]
    {
        here.run(&format!("wait {awaited} --for delete")).exits(2).says(&["is not a valid name"]);
    }
    for selection in [
        r#"object("cm", "naming/")"#,
        r#"object("cm", "/a")"#,
        r#"object("cm", "naming/a ")"#,
        r#"objects("cm", #{ namespace: "a,b" })"#,
        r#"objects("cm", #{ labels: #{ app: "a,b" } })"#,
    ] {
        for call in ["exists()", "wait_gone()"] {
            here.task(&format!("{selection}.{call};")).exits(2);
        }
    }
    here.task(r#"[object("clusterrole", "system:Nobody"), object("node", "/a.b")].wait_gone();"#).exits(0);
    here.run("wait cm/a --timeout 0").exits(1).says(&["ConfigMap naming/a: it does not exist"]);
    here.task(r#"object("cm", "a").get();"#).exits(1).says(&["there is no cm naming/a"]);
}

#[apply(case!)]
fn an_operation_on_nothing_is_an_error_unless_it_is_allowed() {
    let here = Cluster::shared().namespace("nothing");
    for call in ["patch(#{})", "label(#{ a: \"b\" })", "annotate(#{ a: \"b\" })", "scale(0)"] {
        here.task(&format!("objects(\"deploy\").{call};")).exits(1).says(&["there is no deploy in nothing"]);
    }
    for call in ["[].delete()", "[].wait_gone()", "objects(\"sa\").wait_successors([])", "sweep([], \"*\")"] {
        here.task(&format!("{call};")).exits(2);
    }
    here.task("[].delete(#{ allow_empty: true }); [].wait_gone(#{ allow_empty: true });").exits(0);
}

#[apply(case!)]
fn a_server_that_is_not_ready_proves_no_kind_unserved() {
    let direct = with_kind("starting", "Early");
    direct.create(&manifest("starting.test/v1", "Early", "a", ""));
    let probes_to_fail = Arc::new(AtomicUsize::new(0));
    let left = probes_to_fail.clone();
    let (here, _proxy) = proxy::through(&direct, move |exchange, upstream| match left.load(SeqCst) {
        1.. if exchange.line().starts_with("GET /readyz") => {
            left.fetch_sub(1, SeqCst);
            exchange.reply(500, "");
        }
        1.. if exchange.line().starts_with("GET /apis?") => exchange.reply(200, r#"{"items": []}"#),
        _ => exchange.forward(upstream, u64::MAX),
    });
    for seen in [
        r#"serves("Early")"#,
        r#"object("Early.starting.test", "a").if_served().exists()"#,
        r#"sweep(["starting.test"], "*").objects.len() == 1"#,
    ] {
        probes_to_fail.store(3, SeqCst);
        here.task(&format!(r#"expect("it is seen", {seen});"#)).exits(0);
    }
    probes_to_fail.store(usize::MAX, SeqCst);
    let waiting = here.start("wait early/a --for delete --if-served --timeout 1h");
    waiting.until("is not ready");
    probes_to_fail.store(0, SeqCst);
    waiting.until("still there");
    succeed(direct.kubectl("delete early a"));
    waiting.finish().exits(0);
}

#[apply(case!)]
fn a_404_that_is_not_about_the_object_proves_nothing() {
    let direct = Cluster::shared().namespace("foreign-404");
    direct.create(&manifest("v1", "ConfigMap", "a", ""));
    let asked = AtomicUsize::new(0);
    let (here, _proxy) = proxy::through(&direct, move |exchange, upstream| {
        // Single reads never get through, and lists only each third time.
        let line = exchange.line();
        let is_single_read = line.starts_with("GET") && line.contains("/configmaps/");
        if is_single_read || (line.contains("/configmaps") && asked.fetch_add(1, SeqCst) % 3 != 2) {
            let status = json!({"message": "the server could not find the requested resource"});
            return exchange.reply(404, &status.to_string());
        }
        exchange.forward(upstream, u64::MAX);
    });
    here.task(r#"expect("it is seen", object("cm", "a").exists() && !object("cm", "b").exists());"#).exits(0);
    here.start("wait cm/a --for delete --timeout 1h").until("answers 404");
    direct.create(&manifest("v1", "Secret", "a", ""));
    let deletes = AtomicUsize::new(0);
    let (here, _proxy) = proxy::through(&direct, move |exchange, upstream| {
        match exchange.line().starts_with("DELETE") && deletes.fetch_add(1, SeqCst) == 0 {
            true => exchange.reply(404, ""),
            false => exchange.forward(upstream, u64::MAX),
        }
    });
    here.task(r#"object("secret", "a").delete(#{ wait: false });"#).exits(0);
    assert!(!direct.exists("secret/a"));
}
