//! The one policy for trying again: pauses that double, up to a second.

use std::time::Duration;

use backon::ExponentialBuilder;

/// Without an end. The caller has a deadline.
pub fn pauses() -> ExponentialBuilder {
    let builder = ExponentialBuilder::new().with_min_delay(Duration::from_millis(50));
    builder.with_max_delay(Duration::from_secs(1)).without_max_times()
}

/// For somebody else's server, which is not asked more than thrice.
pub fn politely() -> ExponentialBuilder {
    pauses().with_min_delay(Duration::from_secs(1)).with_max_times(2)
}
