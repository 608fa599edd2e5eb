//! `doctor`: what this machine has for each target. It changes nothing and installs nothing.

use std::time::Duration;

use serde_json::json;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::cli::options::Common;
use crate::cli::session;
use crate::event::Events;
use crate::manifest::Kustomize;
use crate::process::Command;
use crate::target::{Lab, Target, TargetName, sandbox};

const TIMEOUT: Duration = Duration::from_secs(15);

/// Exits 1 if `--target` names a target that lacks something.
pub fn run(common: &Common) -> Result<u8> {
    use TargetName::{External, Kind, Sandbox};
    let engine = std::env::var("KIND_EXPERIMENTAL_PROVIDER").ok().filter(|provider| !provider.is_empty());
    let engine = engine.unwrap_or_else(|| {
        if which::which("docker").is_err() && which::which("podman").is_ok() { "podman" } else { "docker" }
            .into()
    });
    let (kind, container_engine, cluster) = session::runtime()?.block_on(async {
        futures::join!(answers(["kind", "version"]), answers([&engine, "info"]), reaches(common))
    });
    let findings: [(&str, &[TargetName], Result<String>); 5] = [
        ("kustomize", &[Kind, External], Kustomize::find(None).map(|found| found.to_string())),
        ("kind", &[Kind], kind),
        (&engine, &[Kind], container_engine.map(|_| "it answers".into())),
        ("cluster", &[External], cluster),
        ("sandbox nodes", &[Sandbox], sandbox::can_run_nodes().map(|()| "they can run here".into())),
    ];
    let (mut rows, mut entries, mut is_lacking) = (Vec::new(), Vec::new(), false);
    for (name, targets, finding) in findings {
        let detail = finding.clone().unwrap_or_else(|error| {
            error.message.lines().take(2).map(str::trim).collect::<Vec<_>>().join(": ")
        });
        let names: Vec<String> = targets.iter().map(ToString::to_string).collect();
        is_lacking |= finding.is_err() && common.target.is_some_and(|target| targets.contains(&target));
        entries.push(json!({"name": name, "ok": finding.is_ok(), "targets": names, "detail": detail}));
        rows.push([
            if finding.is_ok() { "ok" } else { "missing" }.into(),
            name.into(),
            format!("for {}", names.join(", ")),
            detail,
        ]);
    }
    common.print(json!({"checks": entries}), &text::table(&rows)).map(|()| is_lacking.into())
}

async fn answers(arguments: [&str; 2]) -> Result<String> {
    let output = Command::new(arguments).run(TIMEOUT).await?.successful().map_err(Error::harness)?;
    Ok(text::first_line(&output.stdout).into())
}

async fn reaches(common: &Common) -> Result<String> {
    let lab = Lab::new(Target::External(common.flags().kubeconfig), false).await;
    Ok(lab.cluster(&Events::new(Vec::new())).await?.endpoint().to_string())
}
