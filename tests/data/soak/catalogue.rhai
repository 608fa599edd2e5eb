// Faults for lab.rhai. Tests add their own in `more.rhai`.

import "lib/soak" as soak;
import "more";

for name in ["left", "right", "up", "down"] {
    soak::fault(`${name}-kill`, #{ recovery: "20s", expected: #{ recovery_timeout: 1 } }, |plan| {
        inject(kill_pods(objects("Pod", #{ namespace: "shop", labels: #{ app: plan.name.split("-")[0] } })))
            .wait_replaced();
    });
}

soak::declare(#{ operators: ["keystone-operator"] }, || {
    let panel = object("Deployment", "shop/panel").tunnel(8080).address;
    [
        probe_log(objects("Pod", #{ namespace: "shop", labels: "app=asker" })),
        signal("panel", || ready(`${http(`http://${panel}/panel`).status}`), millis(300)),
        // Holds the next step back for as long as a test needs.
        signal("test", || if file_exists("wait") { pending("") } else { ready("") }, millis(300)),
    ]
});
