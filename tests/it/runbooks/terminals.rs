//! What the runbooks reach the lab with: a terminal in a pod, a guest's console, and the Gateway.

use super::lab::RunbookLab;

#[apply(case!)]
fn a_terminal_holds_a_dialogue_and_says_what_it_saw() {
    let Some(lab) = RunbookLab::turn("terminals") else { return };
    let body = r#"
        let script = "test -t 0 && printf 'name? '; read name; echo \"hello, $name\"; read more; echo bye";
        let shell = object("Deployment", "openstack/nfs-server").terminal(["sh", "-c", script]);
        expect("prompt", shell.read_until("[?] ") == "name? ");
        shell.send("you\r");
        expect("answer", shell.read_until("hello.*\n") == "you\nhello, you\n");
        try { shell.read_until("never", #{ timeout: "100ms" }); } catch (error) { print(error.message); }
        shell.send("\r");
        shell.read_until("never");"#;
    lab.task(body).exits(1).says(&[
        "PASS prompt",
        "PASS answer",
        "ran for 100ms without printing \"never\"",
        r#"ended without printing "never"; it printed "\nbye\n""#,
    ]);
}

#[apply(case!)]
fn the_gateway_is_verified_and_reached_only_through_a_tunnel() {
    let Some(lab) = RunbookLab::turn("the Gateway") else { return };
    let text = r#"import "lib/gateway" as gateway;
        let url = gateway::url("keystone", "/v3");
        task("name", || print(gateway::fetch(gateway::open(0), url, #{}).body));
        task("stranger", || {
            let ca = object("Secret", "openstack/nova-nip-io-tls").secret_value("ca.crt");
            gateway::fetch(gateway::open(0) + #{ ca: ca }, url, #{});
        });
        task("no-name", || http("https://127.0.0.1/", #{ via: gateway::open(0).tunnel.address }));"#;
    lab.write("gateway.rhai", text);
    lab.run("run gateway.rhai name").exits(0).says(&["keystone.127-0-0-1.nip.io:8443/v3"]);
    lab.run("run gateway.rhai stranger").exits(1).says(&["invalid peer certificate"]);
    lab.run("run gateway.rhai no-name").exits(2).says(&["a URL with a host name"]);
}

#[apply(case!)]
fn a_console_gives_exit_codes_and_fails_without_a_login() {
    let Some(lab) = RunbookLab::turn("a guest's console") else { return };
    let text = r#"import "lib/cloud" as clouds; import "lib/guest" as guest;
        task("type", || {
            let server = clouds::required(clouds::admin(), "server", "lab-1");
            print(to_json(guest::run(server, ["hostname", "(echo a; echo b; exit 3)", "which timeout"])));
        });
        task("reset", || {
            let server = clouds::required(clouds::admin(), "server", "lab-1");
            objects("Pod", #{ namespace: "openstack", labels: "app.kubernetes.io/name=libvirt", node: "n2" })
                .exec(["virsh", "reset", clouds::domain_of(server)]);
        });"#;
    lab.with_servers().write("console.rhai", text).run("run console.rhai reset").exits(0);
    lab.run("run console.rhai type --set GUEST_PASSWORD=not-the-one")
        .exits(1)
        .says(&["lab-1 refuses the login cirros"])
        .never_says(&["not-the-one"]);
    let printed = r#"[{"code":0,"output":"lab-1"},{"code":3,"output":"a\nb"},{"code":1,"output":""}]"#;
    lab.run("run console.rhai type").exits(0).says(&[printed]);
    lab.write("example.rhai", crate::support::example("docs/cobaltcore/runbooks.md", "rhai"));
    lab.run("run example.rhai").exits(0).says(&["Linux"]);
    lab.quirks(&["slow-boot"]);
    lab.run("run console.rhai reset").exits(0);
    lab.run("run console.rhai type --set CONSOLE_TIMEOUT=2m").exits(0).says(&[printed]);
    lab.quirks(&["console-dead"]);
    lab.run("run console.rhai type --set CONSOLE_TIMEOUT=5")
        .exits(1)
        .says(&["a prompt on the console of lab-1"]);
}
