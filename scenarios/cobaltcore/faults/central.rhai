// Faults against OVN's central services as a whole. Agents and chassis have their own copies of the database.

import "../lib/injector" as injector;
import "../lib/lab" as lab;
import "guests" as guests;
import "preflight" as preflight;
import "trial" as trial;

let unharmed = #{ scope: "lab", bound: "No guest loses a request", group: "central" };
let without_southbound = unharmed + #{ promise: "The agent serves on without the Southbound database", is_held: true };

trial::entry("southbound-down", without_southbound + #{ recovery: seconds(60) }, |it| {
    trial::judge(it, #{ max_outage: seconds(0) }, || trial::keep_down(it, lab::central("sb,sb-relay")));
});

trial::entry("southbound-partition", without_southbound + #{ recovery: seconds(120), needs: ["packet-filter"] }, |it| {
    trial::judge(it, #{ max_outage: seconds(0) }, || {
        inject(preflight::partition());
        hold(it.hold);
    });
});

trial::entry("northbound-down", unharmed + #{
    promise: "Metadata does not need the Northbound database",
    bound: "No guest loses a request, and a new one is served afterwards",
    recovery: seconds(60),
    is_held: true,
    group: (),
}, |it| {
    let nursery = guests::open_nursery(it);
    trial::judge(it, #{ max_outage: seconds(0) }, || {
        trial::keep_down(it, lab::central("nb"));
        // Neutron's connection comes back in its own time.
        let newcomer = retry(|| guests::start_new(nursery, 1), #{ pause: seconds(10) });
        trial::expect_within(it, "a new guest is served", minutes(3), || guests::is_served(nursery, newcomer));
        guests::remove_new(nursery, [newcomer]);
    });
});

trial::entry("northd-kill", unharmed + #{ promise: "Running guests do not need northd", recovery: seconds(30) }, |it| {
    trial::judge(it, #{ max_outage: seconds(0) }, || {
        inject(injector::kill(lab::central("northd"))).wait_replaced();
    });
});
