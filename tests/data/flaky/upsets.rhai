// What a seed chooses from. The test makes the namespace and the objects that are named here.

setting("NAMESPACE", "", "The seed's own");
setting("PATIENCE", seconds(1), "How long to wait for what cannot happen");

fn named(kind, name) { object(kind, `${setting("NAMESPACE")}/${name}`) }
fn briefly() { #{ timeout: setting("PATIENCE") } }

fn spill(value) {
    let text = join(
        [value, base64_encode(value), base64_encode(`root:${value}`), url_encode(value), to_json([value])],
        " | ",
    );
    print(text);
    warn(text);
    expect("spilt", true, text);
    write_file(`${sha256(value)}.txt`, text);
}

fn trial(fault) {
    conduct("upset", [signal("steady", || ready("it is"))], #{}, || {
        inject(fault);
        hold(millis(100));
        #{ verdict: "pass", detail: "it was held" }
    });
}

// These can succeed.

task("apply", || {
    let objects = manifests("planted.yaml");
    objects.apply().wait_ready();
    spill(objects.only("Secret")[0].stringData.password);
});
task("read", || spill(named("Secret", "found").secret_value("password")));
task("delete", || named("ConfigMap", "doomed").delete());
task("wait", || named("Widget", "fine").wait_ready());
task("absent", || expect("it is absent", !named("Widget", "never").exists()));
task("scale", || trial(scale_to(named("Deployment", "web"), 0)));
task("swap", || trial(wrong_secret(named("Widget", "app"), "/spec/secretKeyRef/name", "password")));

// These cannot.

task("stale", || {
    named("Widget", "old").patch(#{ spec: #{ size: 2 } });
    named("Widget", "old").wait_ready(briefly());
});
task("degraded", || {
    let message = `cannot log in with ${named("Secret", "found").secret_value("password")}`;
    let conditions = [#{ type: "Ready", status: "True" }, #{ type: "Degraded", status: "True", message: message }];
    named("Widget", "old").patch(#{ status: #{ observedGeneration: (), conditions: conditions } });
    named("Widget", "old").wait_ready(briefly());
});
task("refused", || manifests("planted.yaml").edit("Secret", "planted", #{ type: "kubernetes.io/tls" }).apply());
task("nobody", || objects("Widget", #{ namespace: setting("NAMESPACE"), labels: "no=body" }).wait_ready(briefly()));
task("held", || named("ConfigMap", "held").delete(briefly()));
task("gone", || named("Widget", "fine").wait_gone(briefly()));
task("misspelt", || named("Wigdet", "fine").wait_gone(briefly()));
task("missing", || {
    eventually("it is missing", || !named("Widget", "fine").exists(), briefly() + #{ pause: millis(50) })
});
task("empty", || expect("there is none", objects("Widget", #{ namespace: setting("NAMESPACE") }).list().is_empty()));
task("unserved", || eventually("it is not served", || !serves("Widget"), briefly() + #{ pause: millis(50) }));
