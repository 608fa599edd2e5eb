// What the plane's users do while it fails over, and the drain of their APIs.

const APIS = ["keystone", "horizon", "glance", "placement", "barbican", "neutron", "cinder", "nova"];

// Returns the observers: a login takes the database, a network's change OVN too, and a console log the broker.
fn prepare(plane) {
    let login = #{ secret: `${plane.namespace}/${plane.name}-admin-password-cloud` };
    let cloud = openstack(login);
    let network = cloud.create("network", #{ name: "labrig-failover" });
    let smallest = |kind, size| {
        let usable = cloud.resources(kind).filter(|each| each.get(size) != ());
        usable.reduce(|least, each| if least == () || each[size] < least[size] { each } else { least }, ())
    };
    let image = smallest.call("image", "size") ?? refuse("the plane has no image to boot a server from");
    let flavor = smallest.call("flavor", "ram") ?? refuse("the plane has no flavor");
    let fields = #{ name: "labrig-failover", imageRef: image.id, flavorRef: flavor.id, networks: "none" };
    let server = cloud.wait_status("server", cloud.create("server", fields).id, "ACTIVE");
    let rename = || #{ method: "put", json: #{ network: #{ name: `labrig-failover-${run_time().millis}` } } };
    let probes = budgeted(plane).map(|api| {
        let service = object("Service", api.id);
        let path = if api.id.ends_with("horizon") { "/auth/login/" } else { "/" };
        let answers = [200, 300, 302, 401];
        http_probe(service, #{ port: service.get().spec.ports[0].port, path: path, status: answers, every: "500ms" })
    });
    probes + [
        stream("token", || openstack(login)),
        stream("network", || cloud.request("network", `networks/${network.id}`, rename.call())),
        stream("server", || cloud.console_log(server.id, 1)),
    ]
}

// The APIs that have several pods and a disruption budget, each with the `id` of its Service and its `pods`.
fn budgeted(plane) {
    let found = [];
    for id in global::APIS.map(|name| `${plane.namespace}/${plane.name}-${name}`) {
        if object("PodDisruptionBudget", id).list().at("0.status.expectedPods", 0) > 1 {
            let labels = object("Service", id).get().spec.selector;
            found.push(#{ id: id, pods: objects("Pod", #{ namespace: plane.namespace, labels: labels }) });
        }
    }
    found
}

fn drain(plane) {
    for api in budgeted(plane) {
        inject(evict_pods(api.pods)).wait_replaced();
    }
}

private fn stream(name, request) {
    signal(name, || tolerate(|| {
        request.call();
        ready("")
    }, |error| pending("it fails")), seconds(2))
}
