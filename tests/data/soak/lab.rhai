// A stand-in for a lab: a web server, a pod on each node that asks it, and services that do nothing.
// Its planted defect: once both `left` and `right` have been replaced, the server loses its page for good.

fn workload(kind, name, script) {
    let labels = #{ app: name };
    let container = #{
        name: "main",
        image: "localhost/labrig/tools:1",
        command: ["sh", "-ec", script],
        volumeMounts: [#{ name: "state", mountPath: "/state" }],
        startupProbe: #{ exec: #{ command: ["test", "-e", "/started"] }, periodSeconds: 1, failureThreshold: 120 },
    };
    let pod = #{
        terminationGracePeriodSeconds: 1,
        containers: [container],
        volumes: [#{ name: "state", hostPath: #{ path: "/run/shop", type: "DirectoryOrCreate" } }],
    };
    if kind == "Deployment" {
        pod.nodeSelector = #{ "kubernetes.io/hostname": "n1" };
    }
    let spec = #{ selector: #{ matchLabels: labels }, template: #{ metadata: #{ labels: labels }, spec: pod } };
    #{ apiVersion: "apps/v1", kind: kind, metadata: #{ name: name, namespace: "shop" }, spec: spec }
}

// A node remembers for two minutes where it sent a connection that got no answer, and sends a later one from the same
// port there too. With a new address for each pod, a healthy server would so lose a request now and then.
fn at_node_address(deployment) {
    deployment.spec.template.spec.hostNetwork = true;
    deployment
}

task("lab", || {
    let server = "touch /started; exec httpd -f -p 8080 -h /state";
    // In place of a hostPort, which would tie a recovery to the scheduler's retry.
    let port_is_free = "while wget -qO /dev/null http://127.0.0.1:8080/index.html; do sleep 0.2; done";
    let service = |name| `echo >>/state/${name}; touch /state/left /state/right
        if [ $(wc -l </state/left) -gt 1 ] && [ $(wc -l </state/right) -gt 1 ]; then rm -f /state/index.html; fi
        ${server}`;
    let asker = `touch /started; n=0; while sleep 0.2; do n=$((n + 1)); start=$(date +%s%3N)
        if why=$(timeout 5 wget -qO /dev/null http://10.96.0.80/index.html 2>&1); then r=ok; else r="fail $why"; fi
        echo probe $n $start $(($(date +%s%3N) - start)) $r; done`;
    let metadata = #{ name: "web", namespace: "shop" };
    let spec = #{ clusterIP: "10.96.0.80", selector: #{ app: "web" }, ports: [#{ port: 80, targetPort: 8080 }] };
    let base = [
        #{
            apiVersion: "v1",
            kind: "Namespace",
            metadata: #{ name: "shop", annotations: #{ "chaos-mesh.org/inject": "enabled" } },
        },
        #{ apiVersion: "v1", kind: "Service", metadata: metadata, spec: spec },
        at_node_address(workload("Deployment", "web", `echo hello >/state/index.html; ${port_is_free}; ${server}`)),
        workload("DaemonSet", "asker", asker),
    ];
    (base + ["left", "right", "up", "down", "panel"].map(|name| workload("Deployment", name, service.call(name))))
        .apply().wait_ready();
});
