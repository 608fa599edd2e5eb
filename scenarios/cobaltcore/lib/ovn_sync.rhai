// Judges the log of neutron-ovn-db-sync-util.

import "lib/soak/leftovers" as leftovers;

// How Neutron 29.0.0 words each difference that it finds in log mode, where it exits 0 regardless.
const DIFFERENCE = "(?i)found in (Neutron|OVN)|out of sync|missing in OVN|(needs to|must) be updated|Port Groups to "
    + "add|ACLs to be added"
    + "|should (not )?be present in OVN|PG \\S+ (has (wrong|extra|stale)|missing) |PVLAN PG .*invalid";
// What it also says of a healthy lab: each host in the Southbound pass, and a port group that only private VLANs need.
const ROUTINE = "OVN SB DB|pvlan_pg_drop not found";

fn expect_agreement(name, output) {
    if "Neutron OVN DB sync completed" !in output {
        return expect(name, false, "the log does not say that the sync completed" + leftovers::log_end(output));
    }
    let differences = output.lines().filter(|line| line.matches(global::DIFFERENCE) && !line.matches(global::ROUTINE));
    leftovers::expect_none(name, differences, "Neutron and OVN's Northbound database agree");
}
