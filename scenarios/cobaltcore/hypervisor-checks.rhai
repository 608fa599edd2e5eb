// Checks the images, the TLS keys, a libvirt restart under a server and a migration over TLS; on request reissues the
// keys, changes the CPU mode or rolls the libvirt image.
// Needs a server on each node, as `hypervisors boot` leaves them.

import "runbooks/hypervisor-checks/cpu_mode" as cpu;
import "runbooks/hypervisor-checks/daemon" as daemon;
import "runbooks/hypervisor-checks/keys" as keys;
import "runbooks/hypervisor-checks/pins" as pins;
import "runbooks/hypervisor-checks/roll" as roll;
import "lib/cloud" as clouds;
import "lib/consent" as consent;
import "lib/lab" as lab;

exclusive();

task("images", #{ about: "The images are published, and libvirt's tag still names the pinned digest" }, || {
    pins::check_images()
});
task("keystone-url", #{ about: "The hypervisor operator's release carries Nova's Keystone URL" }, || {
    pins::check_keystone_url()
});
task(
    "key-modes",
    #{ after: ["reissue", "libvirt-restart", "roll"], about: "Each node's private keys have mode 600" },
    || keys::check_modes(),
);

task("consent", #{ about: "Ask before changing a cluster that is not a sandbox" }, || {
    if !lab::is_sandbox() {
        consent::ask("Restart libvirt, and reset, migrate or reboot servers,");
    }
});

// Each of these disturbs what another would be watching.
let changing = #{ needs: ["consent"], alone: true };
let asked_for = changing + #{ on_request: true };

task("libvirt-restart", changing + #{ about: "A server survives a restart of its libvirt pod, "
    + "and its console log grows" }, || {
    daemon::check_restart(clouds::admin());
});
task("migration-tls", changing + #{
    after: ["libvirt-restart"],
    about: "A live migration dials libvirt over TLS; the server then goes back",
}, || {
    daemon::check_migration(clouds::admin());
});
task("reissue", asked_for + #{ about: "Have each node's certificate issued again, with a new key" }, || {
    keys::reissue()
});

task("cpu-baseline", asked_for + #{ about: "A: the pool on host-passthrough, and the server cpu-a" }, || {
    cpu::baseline(clouds::admin())
});
task("cpu-awaited", asked_for + #{
    needs: ["cpu-baseline"],
    about: "B: after the rollout, a hard reboot gives the new CPU",
}, || {
    cpu::change_awaited(clouds::admin(), result("cpu-baseline"));
});
task("cpu-stale-pod", asked_for + #{
    needs: ["cpu-awaited"],
    about: "C: a pod that predates a change reboots onto the old CPU",
}, || {
    cpu::change_under_old_pod(clouds::admin(), result("cpu-baseline"));
});
task("cpu-mode", asked_for + #{
    needs: ["cpu-stale-pod"],
    about: "A to C, then D: cpu-a goes and the pool is as before",
}, || {
    clouds::admin().destroy("server", result("cpu-baseline").id, #{ timeout: setting("SERVER_TIMEOUT") });
    cpu::restore();
});

let roll_steps = [
    ["roll-compute", "Step 1: nova-compute runs ROLL_COMPUTE_TAG", || roll::pin_compute()],
    [
        "roll-migrate",
        "Step 2: it migrates a server between the old libvirts",
        || roll::migrate_and_return(clouds::admin()),
    ],
    ["roll-apply", "Step 3: apply the overlay with the new pins; nothing restarts", || roll::apply_pins()],
    ["roll-first-node", "Step 4: empty the first node, and restart its libvirt", || roll::first_node(clouds::admin())],
    [
        "roll-other-nodes",
        "Step 5: restart the others' under their servers, and hard reboot those",
        || roll::other_nodes(clouds::admin()),
    ],
    ["roll-verify", "Step 6: a server migrates between rolled nodes", || roll::verify(clouds::admin())],
];
// A step pulls in none before it, so a roll can resume at any.
let earlier = ["cpu-mode"];
for step in roll_steps {
    task(step[0], asked_for + #{ after: earlier, about: step[1] }, step[2]);
    earlier.push(step[0]);
}
task("roll", #{
    needs: earlier.extract(1),
    on_request: true,
    about: "Steps 1 to 6 of the libvirt image roll, which is not undone",
});
task("roll-unpin", asked_for + #{ after: earlier, about: "Step 7: the pool follows its release's image again" }, || {
    roll::unpin_compute()
});
