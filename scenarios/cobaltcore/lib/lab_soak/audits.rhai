// The audits at the end of a soak: what the faults left behind in Placement, OVN and OpenStack.
// Each records one check and raises no error, so that the next still runs. `cp` and `ns` name the ControlPlane.

import "lib/soak/leftovers" as leftovers;
import "../nova_manage" as nova;
import "../ovn_sync" as ovn_sync;

setting("SOAK_OVN_SYNC_TIMEOUT", seconds(600), "For the Job that compares Neutron's database with OVN's");

fn placement_audit(cp, ns) {
    leftovers::audited("placement-audit", "nova-manage did not run: ", || {
        let ran = nova::nova_manage(cp, ns, ["placement", "audit", "--verbose"]);
        write_file("placement-audit.log", ran.stdout + ran.stderr);
        expect("placement-audit", ran.code == 0, switch ran.code {
            0 => "no orphaned allocation",
            3 => "Placement has orphaned allocations" + leftovers::log_end(ran.stdout),
            _ => `nova-manage exited ${ran.code}` + leftovers::log_end(ran.stderr + ran.stdout),
        });
    });
}

// Has the operator make the CronJob that `ovn_db_sync` copies. Call it before the faults, which may hit the operator.
fn prepare_ovn_sync(cp, ns) {
    let neutron = object("Neutron.neutron.openstack.c5c3.io", `${ns}/${cp}-neutron`).if_served();
    if neutron.exists() && !neutron.get().has("spec.ovnDBSync") {
        neutron.temporary_field("/spec/ovnDBSync", #{ syncMode: "log", suspend: true });
    }
}

fn ovn_db_sync(cp, ns) {
    leftovers::audited("ovn-db-sync", "", || {
        let neutron = object("Neutron.neutron.openstack.c5c3.io", `${ns}/${cp}-neutron`).if_served();
        if !neutron.list().has("0.spec.ovnDBSync") {
            return undecided("ovn-db-sync", `there is no Neutron ${ns}/${cp}-neutron with spec.ovnDBSync`);
        }
        let cron_job = object("CronJob", `${ns}/${cp}-neutron-ovn-db-sync`)
            .wait_exists(#{ timeout: setting("SOAK_OVN_SYNC_TIMEOUT") })[0];
        let template = cron_job.spec.jobTemplate;
        let container = template.spec.template.spec.containers[0];
        if !(container.at("command", []) + container.at("args", [])).join(" ")
            .matches("--ovn-neutron_sync_mode[ =]log( |$)") {
            return undecided(
                "ovn-db-sync",
                "its CronJob is not in log mode, and a repair would rewrite what is being judged",
            );
        }
        compare_databases(ns, template);
    });
}

private fn compare_databases(ns, template) {
    let name = `labrig-ovn-db-sync-${sha256(now()).sub_string(0, 8)}`;
    let job = temporary(
        template.merged(#{ apiVersion: "batch/v1", kind: "Job", metadata: #{ name: name, namespace: ns } })
    );
    let state = readiness(job.wait_finished(#{ timeout: setting("SOAK_OVN_SYNC_TIMEOUT") })[0]);
    let pods = objects("Pod", #{ namespace: ns, labels: `batch.kubernetes.io/job-name=${name}` }).list();
    let output = pods.map(|pod| logs(pod)).join("\n");
    write_file("ovn-db-sync.log", output);

    if state.state == "ready" {
        ovn_sync::expect_agreement("ovn-db-sync", output);
    } else {
        expect("ovn-db-sync", false, `the Job failed: ${state.reason}` + leftovers::log_end(output));
    }
}

// `cloud` must be an admin's, to see every project.
fn stuck_resources(cloud) {
    let kinds = [
        #{ name: "server", service: (), filter: #{ all_tenants: 1 }, steady: [
            "ACTIVE", "SHUTOFF", "PAUSED", "SUSPENDED", "SHELVED_OFFLOADED",
        ] },
        #{ name: "volume", service: "block-storage", filter: #{ all_tenants: 1 }, steady: ["available", "in-use"] },
        #{ name: "image", service: "image", filter: #{}, steady: ["active", "deactivated"] },
    ];
    let stuck = [];
    let seen = [];
    for kind in kinds {
        attempt(|| {
            // Only a service that the catalogue lacks is excused. One that does not answer is a finding.
            if kind.service != () && !cloud.has_service(kind.service) {
                seen.push(`${kind.name}s: no such service`);
                return;
            }
            let listed = cloud.resources(kind.name, kind.filter);
            seen.push(`${kind.name}s: ${listed.len()}`);
            for item in listed {
                if item.status !in kind.steady {
                    stuck.push(`the ${kind.name} ${item.id} (${item.at("name", "") ?? ""}) is ${item.status}`);
                }
            }
        }, |error| stuck.push(`the ${kind.name}s cannot be listed: ${error.message}`));
    }
    leftovers::expect_none("stuck-resources", stuck, `all in a steady state (${seen.join(", ")})`);
}
