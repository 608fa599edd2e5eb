//! Cargo does not see the files that `include_dir!` embeds.

fn main() {
    for directory in ["scenarios", "overlays", "lab", "probes"] {
        println!("cargo::rerun-if-changed={directory}");
    }
}
