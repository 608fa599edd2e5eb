// For a scenario that declares FAULT_INJECTOR.

// The fault that kills pods, by the injector that was chosen.
fn kill(pods) {
    if setting("FAULT_INJECTOR") == "chaos-mesh" {
        chaos_mesh(pods, "PodChaos", #{ action: "pod-kill" })
    } else {
        kill_pods(pods)
    }
}
