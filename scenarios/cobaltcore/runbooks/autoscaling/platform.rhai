// What the cluster itself provides for autoscaling, and that only this is left after the teardown.

fn read() {
    let definition = object("CustomResourceDefinition", "verticalpodautoscalers.autoscaling.k8s.io").list();
    let v1 = definition.at("0.spec.versions", []).filter(|version| version.name == "v1");
    let metrics = object("APIService", "v1beta1.metrics.k8s.io").list();
    #{
        version: api_get("/version").gitVersion,
        modes: v1.at("0.schema.openAPIV3Schema.properties.spec.properties.updatePolicy.properties.updateMode.enum", []),
        own_vpas: vpas("kube-system").map(|vpa| {
            `${vpa.metadata.name} (${vpa.at("spec.updatePolicy.updateMode", "no mode")})`
        }),
        metrics_available: metrics.at("0.status.conditions", []).filter(|condition| condition.type == "Available")
            .at("0.status", "not there"),
        metrics_service: `${metrics.at("0.spec.service.namespace", "-")}/${metrics.at("0.spec.service.name", "-")}`,
        can_resize: api_get("/api/v1").resources.some(|resource| resource.name == "pods/resize"),
    }
}

fn judge(facts) {
    let numbers = (facts.version.captures(#"^v(\d+)\.(\d+)"#) ?? ["0", "0"]).map(|number| parse_int(number));
    expect("Kubernetes is 1.33 or newer", numbers[0] > 1 || (numbers[0] == 1 && numbers[1] >= 33), facts.version);
    let has_modes = ["Off", "Initial", "Recreate", "InPlaceOrRecreate"].all(|mode| mode in facts.modes);
    expect("the VPA CRD admits the cases' modes", has_modes, `it admits [${facts.modes.join(", ")}]`);
    expect(
        "the platform has VPAs of its own",
        !facts.own_vpas.is_empty(),
        `kube-system has [${facts.own_vpas.join(", ")}]`,
    );
    expect(
        "the resource metrics API is available",
        facts.metrics_available == "True",
        `${facts.metrics_available}, by ${facts.metrics_service}`,
    );
    expect("the API server has pods/resize", facts.can_resize);
}

fn expect_alone() {
    // labrig keeps its lock there.
    let own = setting("PLATFORM_NAMESPACES").split() + ["labrig-system"];
    let others = objects("Namespace").list().map(|namespace| namespace.metadata.name).filter(|name| name !in own);
    expect("only the platform's namespaces are left", others.is_empty(), `others: [${others.join(", ")}]`);
    let strays = vpas("*").filter(|vpa| vpa.metadata.namespace != "kube-system").map(|vpa| {
        `${vpa.metadata.namespace}/${vpa.metadata.name}`
    });
    expect("no VPA is left outside kube-system", strays.is_empty(), `others: [${strays.join(", ")}]`);
}

private fn vpas(namespace) {
    objects("VerticalPodAutoscaler.autoscaling.k8s.io", #{ namespace: namespace }).if_served().list()
}
