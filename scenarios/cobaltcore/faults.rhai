// The catalogue of faults against the metadata agent, OVN and Neutron, judged from the guests.
// Needs the sandbox lab, or a lab with hypervisors. `labrig fault list` shows the entries.

import "faults/setup";
import "faults/preflight" as preflight;
import "faults/signals" as signals;
import "faults/agent";
import "faults/chassis";
import "faults/central";
import "faults/members";
import "faults/certificates";
import "faults/neutron";
import "faults/nova";
import "faults/servers";
import "faults/storm";
