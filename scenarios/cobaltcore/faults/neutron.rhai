// Faults against what Neutron does outside its API: the hash ring, the events to Nova, and the maintenance loop.

import "../lib/injector" as injector;
import "../lib/lab" as lab;
import "../lib/ovn_sync" as ovn_sync;
import "guests" as guests;
import "neutron_state" as state;
import "ports" as ports;
import "trial" as trial;

const MAINTENANCE = "ovn-maintenance-worker";
// Only the holder of the lock logs this.
const LOOP_RAN = "maintenance task check_for_inconsistencies finished";

// Nova asks Neutron when its cache of a server's metadata is stale, so a guest may fail with the agent at no fault.
trial::entry("neutron-api-kill", #{
    scope: "lab",
    promise: "The agent does not need Neutron's API, whose new workers take over the hash ring",
    bound: "Guests recover within 90 s, ports turn ACTIVE, and within 150 s the ring has a live row a worker",
    requires: ["neutron"],
}, |it| {
    let batch = ports::prepare(it, 4, #{});
    let seen = trial::judge(it, #{ max_recovery: seconds(90) }, || {
        inject(injector::kill(lab::neutron("api"))).wait_replaced();
        trial::expect_within(it, "the ring has a live row a worker", seconds(150), || state::ring_lacks(0));
        ports::bind(batch);
        trial::expect_within(it, "new ports turn ACTIVE", minutes(1), || ports::are_active(batch));
    });
    if (seen.outage ?? seconds(0)) > seconds(0) {
        warn(`guests got no metadata for ${seen.outage}: Nova asks Neutron's API when its cache is stale`);
    }
    ports::discard(batch);
});

trial::entry("maintenance-kill", #{
    scope: "lab",
    promise: "Another maintenance worker takes the lock",
    bound: "It syncs and runs the loop within a round of 300 s and its start, and no guest loses a request",
    requires: ["neutron"],
}, |it| {
    let worker = global::MAINTENANCE;
    let ran = global::LOOP_RAN;
    let all = lab::neutron(worker).list();
    let holders = all.filter(|pod| pod.logs(#{ since: seconds(310) }).matches(ran));
    trial::judge(it, #{ max_outage: seconds(0) }, || {
        let since = run_time();
        inject(injector::kill(if holders.is_empty() { all } else { holders }));
        trial::expect_within(it, "the new pod has synced", minutes(2), || {
            state::has_logged(worker, "Maintenance task thread has started", since)
        });
        trial::expect_within(it, "a successor runs the loop", seconds(330), || state::has_logged(worker, ran, since));
    });
});

// Of eight ports, some belong to the frozen worker in all but one of 256 runs.
trial::entry("api-worker-freeze", #{
    scope: "lab",
    promise: "The events of a stalled API worker are made up for",
    bound: "The ring drops it within 150 s, and every port is ACTIVE within a round of 300 s after the hold",
    requires: ["api-workers"],
}, |it| {
    let batch = ports::prepare(it, 8, #{});
    let worker = state::read().workers[-1];
    trial::judge(it, #{ max_outage: seconds(0), expires: minutes(10) }, || {
        let frozen = inject(freeze_process(worker.pod, worker.pod.spec.containers[0].name, `(pid ${worker.pid})`));
        ports::bind(batch);
        trial::expect_within(it, "the ring drops the worker", seconds(150), || state::ring_lacks(1));
        log(`before the worker goes on, ${ports::inactive(batch).len()} of 8 ports are not ACTIVE`);
        frozen.lift();
        trial::expect_within(it, "every port ends ACTIVE", seconds(310), || ports::are_active(batch));
    });
    ports::discard(batch);
});

// With ovn-controller away, the port turns ACTIVE only once Nova's API is away too.
trial::entry("nova-event-lost", #{
    scope: "node",
    promise: "An event that does not reach Nova is logged, and leaks nothing",
    bound: "The port is ACTIVE, the server's boot ends within 6 minutes, and old guests lose at most 3 s",
    requires: ["neutron"],
}, |it| {
    let cloud = it.cloud;
    let nursery = guests::open_nursery(it);
    let before = ids_of(cloud, "port");
    let new_port = || cloud.resources("port").find(|port| port.id !in before && "compute:" in port.device_owner);
    trial::judge(it, #{ max_outage: seconds(3) }, || {
        let controller = inject(hold_down(lab::chassis("ovn-controller", it.node)));
        let newcomer = guests::start_new(nursery, 1);
        let server = eventually("the server's port", new_port).device_id;
        let since = run_time();
        trial::while_down(lab::pods_of("nova", "api", ()), || {
            controller.lift();
            trial::expect_within(it, "the port is ACTIVE", minutes(1), || new_port.call()?.status == "ACTIVE");
            trial::expect_within(it, "Neutron logs the failure", minutes(1), || {
                state::has_logged("api", "(?i)(Failed to notify nova|Unable to establish).*(event|plugged)", since)
            });
        });
        let status = || cloud.resource("server", server).status;
        trial::expect_within(it, "the server's boot ends", minutes(6), || tolerate(status) !in [(), "BUILD"]);
        log(`the server has ended as ${status.call()}`);
        guests::remove_new(nursery, [newcomer]);
        trial::expect_within(it, "no port is left", minutes(1), || ids_of(cloud, "port").all(|id| id in before));
    });
});

trial::entry("northbound-writes-fail", #{
    scope: "lab",
    promise: "The maintenance loop repairs what did not reach OVN",
    bound: "The revisions agree within two rounds of 300 s, ovn-db-sync finds nothing, and no guest loses a request",
    requires: ["neutron"],
}, |it| {
    let cloud = it.cloud;
    let batch = ports::prepare(it, 2, #{});
    let put = #{ method: "put", json: #{ port: #{ name: "labrig-changed" } } };
    let writes = [
        || cloud.create("port", #{ name: "labrig-late", network_id: batch.network }),
        || cloud.request("network", `ports/${batch.ports[0].id}`, put),
        || cloud.request("network", `ports/${batch.ports[1].id}`, #{ method: "delete" }),
    ];
    trial::judge(it, #{ max_outage: seconds(0) }, || {
        let since = run_time();
        trial::while_down(lab::central("nb"), || {
            parallel_map(writes, |write| tolerate(write));
            eventually("a write to time out", || state::has_logged("api", "TimeoutException|exceeded timeout", since));
            hold(it.hold);
        });
        let behind = state::read().revisions_behind;
        if behind == 0 {
            inconclusive("every write has reached OVN after all, so the loop had nothing to repair");
        }
        trial::expect_within(it, `all ${behind} revisions that were behind agree`, seconds(620), || {
            sleep(seconds(8));
            state::read().revisions_behind == 0
        });
        let worker = lab::neutron(global::MAINTENANCE).list()[0];
        let options = (worker.spec.containers[0].command + worker.at("spec.containers.0.args", [])).extract(1);
        let ran = worker.exec(["neutron-ovn-db-sync-util"] + options + ["--ovn-neutron_sync_mode", "log"]);
        ovn_sync::expect_agreement(`${it.name}: ovn-db-sync`, ran.stdout + ran.stderr);
    });
    for port in cloud.resources("port", #{ network_id: batch.network, name: "labrig-late" }) {
        cloud.destroy("port", port.id);
    }
    ports::discard(batch);
});

private fn ids_of(cloud, kind) {
    cloud.resources(kind).map(|each| each.id)
}
