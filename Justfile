import? 'lab.just'

# List the recipes
default:
    @just --list

# Deploy a sandbox lab, kill its metadata agent, judge it and remove it
demo:
    cargo run -- run demo

# Run the tests; arguments go to `cargo test`
test *arguments:
    tests/run {{ arguments }}

# Run the tests with the whole of each matrix
test-full *arguments:
    LABRIG_TEST_FULL=1 tests/run {{ arguments }}

# Measure the runner's memory over a 12-hour history; needs root
bench-soak:
    cargo build --release --locked
    python3 benches/soak_memory.py "${CARGO_TARGET_DIR:-target}/release/labrig"

# Run everything that CI runs
ci:
    .ci/run

# Write docs/reference.md and docs/labrig.d.rhai from the script bindings
reference:
    LABRIG_WRITE_REFERENCE=1 cargo test --lib the_reference_is_current
