// Prometheus's HTTP API, through a tunnel.

fn open() {
    `http://${object("Service", "monitoring/kube-prometheus-stack-prometheus").tunnel(9090).address}/api/v1`
}

// The `data` of an answer.
fn ask(prometheus, path) {
    let answer = http(`${prometheus}/${path}`);
    if answer.status != 200 {
        fail(`Prometheus answers ${path} with HTTP ${answer.status}: ${answer.body}`);
    }
    parse_json(answer.body).data
}

// Prometheus's own clock, which may differ from this machine's.
fn time(prometheus) {
    ask(prometheus, `query?query=${url_encode("time()")}`).result[0]
}

// An instant query. Returns `count`, and `error`, which is empty unless Prometheus refused it.
fn series(prometheus, expression, time) {
    let answer = http(`${prometheus}/query?query=${url_encode(expression)}&time=${time}`);
    if answer.status != 200 {
        return #{ count: 0, error: `HTTP ${answer.status}: ${answer.body}` };
    }
    #{ count: parse_json(answer.body).data.result.len(), error: "" }
}
