// Reading what a dizzy soak's runner leaves, and an operator's metrics.

import "lib/growth" as growth;
import "lib/dizzy_soak/samples" as samples;

task("metrics", || {
    let page = "# TYPE go_goroutines gauge\ngo_goroutines 12\ngo_memstats_heap_inuse_bytes 1.5e+06\n";
    let read = growth::parse_operator_metrics(page + "leader_election_master_status{name=\"a\"} 1\n");
    expect("the three gauges are read", read == #{ goroutines: 12.0, heap: 1500000.0, leader: 1.0 }, read);
    expect("a page without the heap is no sample", growth::parse_operator_metrics("go_goroutines 12") == ());
});

task("half a line", || {
    let usage = samples::usage("1\tns\tpod\tmain\t5m\t1Ki\n2\tns\tpod\tmain\t5m\t2Ki\n3\tns\tpod\tmain\t5m\t3");
    expect("it is left out", usage[0].bytes == [1024.0, 2048.0], usage);
});

task("restarts", || {
    let rows = "1\tns\tpod\tmain\tuid\tReplicaSet\t4\t\n2\tns\tpod\tmain\tuid\tReplicaSet\t5\t\n";
    let one = samples::containers(rows, "2026-01-01T00:00:00Z").all[0];
    expect("those before the run do not count", one.restarts == 1 && !one.is_steady && !one.was_oom_killed, one);
});
