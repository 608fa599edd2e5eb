//! Deploy, probes, faults and teardown through a proxy that misbehaves by seed.

mod on_nodes;
mod stack;
mod upsets;
mod weather;

use crate::support::is_full;

/// `LABRIG_TEST_SEEDS=FIRST..END` replaces the usual ones.
fn seeds(in_ci: u64, in_full: u64) -> std::ops::Range<u64> {
    let Ok(chosen) = std::env::var("LABRIG_TEST_SEEDS") else {
        return 0..if is_full() { in_full } else { in_ci };
    };
    let (first, end) = chosen.split_once("..").expect("FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}
