// The soak's limits. `start` stores them with the run, because a later command judges it.

import "lib/growth" as growth;

growth::declare_limits("DIZZY_SOAK_");
setting(
    "DIZZY_SOAK_MAX_ERROR_RATE",
    "",
    "The percent of dizzy's operations that may fail; by default 1, and 20 under faults",
    #{ pattern: "(100|[0-9]{1,2}(\\.[0-9]+)?)" },
);
setting(
    "DIZZY_SOAK_MAX_P95_SECONDS",
    "",
    "The highest 95th percentile of their latency; unchecked if empty",
    #{ pattern: "[0-9]+(\\.[0-9]+)?" },
);

// By their names after `DIZZY_SOAK_`.
fn from_settings() {
    growth::current_limits("DIZZY_SOAK_") + #{
        MAX_ERROR_RATE: setting("DIZZY_SOAK_MAX_ERROR_RATE"),
        MAX_P95_SECONDS: setting("DIZZY_SOAK_MAX_P95_SECONDS"),
    }
}

// A limit that is set now beats the stored one. A fault may cost operations, and `quiet-tail` sees that this ends.
fn laid_over(stored, had_faults) {
    let limits = from_settings();
    for name in stored.keys().filter(|name| !is_set(`DIZZY_SOAK_${name}`)) {
        limits[name] = stored[name];
    }
    if limits.MAX_ERROR_RATE == "" {
        limits.MAX_ERROR_RATE = if had_faults { "20" } else { "1" };
    }
    limits
}
