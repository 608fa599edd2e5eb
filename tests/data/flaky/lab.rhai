// A small lab for runs through the flaky proxy: lab.yaml beside it has a web server, and a pod that asks it.

setting("FAULT", "drop", "What is injected", #{ one_of: ["drop", "freeze", "scale", "hold-down", "kill"] });
setting("INJECT", true, "False leaves the act out");
setting("MAX_OUTAGE", minutes(2), "The bound on the outage");

task("deploy", || manifests("lab.yaml").apply().wait_ready());

task("fault", || {
    let web = objects("Pod", #{ labels: "app=web" });
    let options = #{
        helper_image: "localhost/labrig/tools:1",
        settle: 1,
        disrupts: setting("FAULT") != "kill",
        inject: setting("INJECT"),
        landing_timeout: if setting("INJECT") { 60 } else { 1 },
        max_outage: setting("MAX_OUTAGE"),
    };
    observe(setting("FAULT"), [probe_log(objects("Pod", #{ labels: "app=asker" }))], options, || {
        inject(switch setting("FAULT") {
            "drop" => drop_ports(web, [8080]),
            "freeze" => freeze_process(web, "main", "httpd"),
            "scale" => scale_to(object("Deployment", "web"), 0),
            "hold-down" => hold_down(web),
            "kill" => kill_pods(web),
        });
        hold(3);
    });
});

task("teardown", || {
    manifests("lab.yaml").delete();
    objects("Pod").wait_gone();
});
