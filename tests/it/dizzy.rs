//! The dizzy run and the dizzy soak, on real nodes with the real VictoriaMetrics and a stand-in for dizzy.

mod judging;
pub mod lab;
mod run;
mod soak;

use crate::support::machine::quiet_machine;
use crate::support::verdict::names_with;
use crate::support::{Cluster, Ran, has_root, is_full};

/// One test, because the lab has fixed names and takes a while to start.
#[apply(full_case!)]
fn the_run_and_the_soak_work_on_real_nodes() {
    if !has_root("dizzy") {
        return;
    }
    let cluster = Cluster::own_with_nodes(quiet_machine());
    run::judges_a_bare_lab(&cluster.workspace());
    let lab = lab::DizzyLab::install(&cluster);
    run::fails_before_any_load(&lab);
    run::passes_every_step(&lab);
    if is_full() {
        run::lets_dizzy_clean_up_after_a_signal(&lab);
        run::churns_glance_on_kind(&lab);
        run::compares_two_pressure_runs(&lab);
        run::fails_a_lab_that_loses_its_metrics(&lab);
    }
    soak::starts_stops_and_reports(&lab);
    if is_full() {
        soak::is_the_load_of_labrig_soak(&lab);
        soak::fails_as_the_load_of_another_scenario(&lab);
        soak::refuses_a_lab_that_is_not_ready(&lab);
        soak::reports_after_its_pod_is_deleted(&lab);
        soak::has_no_report_if_dizzy_never_ran(&lab);
    }
}

/// The sorted names of the checks with this verdict, from a run with `--format json`.
#[track_caller]
fn checks(ran: &Ran, verdict: &str) -> Vec<String> {
    let mut names = names_with(&ran.json(), verdict);
    names.sort();
    names
}
