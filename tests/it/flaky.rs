//! Deploy, probes, faults and teardown through a proxy that misbehaves by seed.

mod on_nodes;
mod stack;
mod upsets;
mod weather;

/// `LABRIG_TEST_SEEDS=FIRST..END` replaces the usual ones.
fn seeds(count: u64) -> std::ops::Range<u64> {
    let Ok(chosen) = std::env::var("LABRIG_TEST_SEEDS") else {
        return 0..count;
    };
    let (first, end) = chosen.split_once("..").expect("FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}
