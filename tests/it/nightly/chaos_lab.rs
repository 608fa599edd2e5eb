//! The scenario chaos-lab after a kind deploy, on the stand-in stack. The test plays what the stand-ins leave out:
//! the broker's pod and account, Nova's API and published configuration, and the commands that run in those pods.

use std::io::Write;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use crate::stack::lab::{Lab, STAND_IN_KORC};
use crate::support::cluster::manifest;
use crate::support::command::succeed;
use crate::support::proxy::{self, Exchange};
use crate::support::{Running, Workspace, eventually};

const PASSWORD: &str = "the/password";
const NOVA_MANAGE: &str = "nova-manage --config-dir /etc/nova/nova.conf.d cell_v2";

/// What was executed. It refuses a command that comes too early, and maps the host at the second discovery.
#[derive(Default)]
struct Programs {
    executed: Vec<String>,
    host: String,
}

impl Programs {
    fn output(&mut self, container: &str, command: &str) -> Option<String> {
        let times = |part: &str| self.executed.iter().filter(|earlier| earlier.contains(part)).count();
        let output = match (container, command.strip_prefix(NOVA_MANAGE).unwrap_or(command).trim()) {
            ("rabbitmq", "rabbitmqctl add_vhost controlplane") | ("nova-api", "discover_hosts") => {
                String::new()
            }
            ("rabbitmq", "rabbitmqctl set_permissions --vhost controlplane default_user_1 .* .* .*")
                if times("add_vhost") > 0 =>
            {
                String::new()
            }
            ("nova-api", "list_hosts") if times("discover_hosts") < 2 => {
                format!("| cell1 | u | {}-2 |", self.host)
            }
            ("nova-api", "list_hosts") => format!("| cell1 | u | {} |", self.host),
            _ => return None,
        };
        self.executed.push(command.into());
        Some(output)
    }
}

/// Speaks the API server's side of an exec, over WebSocket.
fn answer_exec(mut exchange: Exchange, programs: &Mutex<Programs>) {
    let url =
        reqwest::Url::parse(&format!("http://api{}", exchange.line().split(' ').nth(1).unwrap())).unwrap();
    let values = |name| {
        url.query_pairs().filter(|pair| pair.0 == name).map(|pair| pair.1).collect::<Vec<_>>().join(" ")
    };
    let Some(output) = programs.lock().unwrap().output(&values("container"), &values("command")) else {
        return exchange.reply(400, "{}");
    };
    let headers = exchange.head.lines().filter_map(|line| line.split_once(": "));
    let key = headers.into_iter().find(|(name, _)| name.eq_ignore_ascii_case("sec-websocket-key")).unwrap().1;
    let digest = duct::cmd!("openssl", "sha1", "-binary")
        .stdin_bytes(format!("{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11"));
    let accept = STANDARD.encode(digest.stdout_capture().run().unwrap().stdout);
    let mut answer = format!(
        "HTTP/1.1 101 -\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: {accept}\r\n\
         Sec-WebSocket-Protocol: v5.channel.k8s.io\r\n\r\n"
    )
    .into_bytes();
    for (channel, text) in [(1, output.as_str()), (3, r#"{"status":"Success"}"#)] {
        answer.extend([0x82, text.len() as u8 + 1, channel].into_iter().chain(text.bytes()));
    }
    answer.extend([0x88, 0]);
    exchange.client.get_mut().write_all(&answer).unwrap();
    std::io::copy(&mut exchange.client, &mut std::io::sink()).ok();
}

fn plant_broker(lab: &Lab) {
    let account = format!("stringData: {{username: default_user_1, password: {PASSWORD}}}");
    lab.create(&manifest("v1", "Secret", "broker-account, namespace: openstack", &account));
    let pod = "spec: {containers: [{name: rabbitmq, image: stand-in}]}";
    lab.create(&manifest("v1", "Pod", "shared-rabbitmq-server-0, namespace: openstack", pod));
    let reference = json!({"name": "broker-account", "namespace": "openstack", "keys": {}});
    lab.set_status(
        "rabbitmqcluster/shared-rabbitmq -n openstack",
        json!({"defaultUser": {"secretReference": reference}}),
    );
}

fn plant_nova(lab: &Lab) {
    for secret in ["controlplane-nova-compute-config", "k-orc-clouds-yaml"] {
        lab.create(&manifest("v1", "Secret", &format!("{secret}, namespace: openstack"), ""));
    }
    let pod = "{metadata: {labels: {app: nova}}, spec: {containers: [{name: nova-api, image: stand-in}]}}";
    let spec = format!("spec: {{selector: {{matchLabels: {{app: nova}}}}, template: {pod}}}");
    lab.create(&manifest("apps/v1", "Deployment", "controlplane-nova, namespace: openstack", &spec));
    succeed(lab.kubectl("rollout status deployment/controlplane-nova -n openstack --timeout 120s"));
}

#[apply(case!)]
fn chaos_lab_is_refused_on_an_external_cluster_and_under_another_name() {
    let here = Workspace::new();
    let kubeconfig = json!({
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": format!("http://{}", proxy::serve(|asked| asked.reply(404, "{}")))}}],
    });
    std::fs::write(&here.kubeconfig, kubeconfig.to_string()).unwrap();
    here.run("run chaos-lab --target external").exits(2).says(&["chaos-lab is for kind"]);
    here.run("run chaos-lab --set CONTROLPLANE_NAME=other").exits(2).says(&["leave CONTROLPLANE_NAME unset"]);
}

#[apply(full_case!)]
fn chaos_lab_comes_up_in_stages_after_a_kind_deploy_and_converges() {
    let Some(lab) = Lab::start("chaos-lab", "") else { return };
    lab.run(&format!("up --set WITH_CONTROLPLANE=true --set WITH_NFS=true {STAND_IN_KORC}")).exits(0);
    lab.run("run chaos-lab").exits(2).says(&["deployed with WITH_MESSAGING=true"]);
    lab.run(&format!("up messaging --set WITH_CONTROLPLANE=true --set WITH_MESSAGING=true {STAND_IN_KORC}"))
        .exits(0);
    plant_broker(&lab);

    let host = succeed(lab.kubectl("get nodes --output jsonpath={.items[0].metadata.name}"));
    let programs = Arc::new(Mutex::new(Programs { host: host.clone(), ..Programs::default() }));
    let served = programs.clone();
    let (proxied, _proxy) =
        proxy::through(&lab, move |exchange, upstream| match exchange.line().contains("/exec?") {
            true => answer_exec(exchange, &served),
            false => exchange.forward(upstream, u64::MAX),
        });
    std::fs::copy(&proxied.kubeconfig, &lab.kubeconfig).unwrap();

    // Nova has published nothing yet, so the compute cannot start.
    let waiting = Running::start(lab.labrig("run chaos-lab"));
    waiting.until("fake-compute: started");
    eventually("the fake compute", || lab.exists("deployment/controlplane-fake-compute -n openstack"));
    assert_eq!(programs.lock().unwrap().executed.len(), 2);
    plant_nova(&lab);
    waiting.finish().exits(0).says(&["DIZZY_SCENARIO="]).never_says(&[PASSWORD]);
    assert_eq!(programs.lock().unwrap().executed.len(), 6);

    let url = lab.get("secret/controlplane-messaging -n openstack")["data"]["transport_url"].clone();
    let wanted = "rabbit://default%5Fuser%5F1:the%2Fpassword@shared-rabbitmq.openstack.svc:5672/controlplane";
    assert_eq!(url, STANDARD.encode(wanted));
    let catalogued = "pods -n openstack -l app.kubernetes.io/name=nova-fake-compute,app.kubernetes.io/instance=controlplane-nova";
    assert_eq!(lab.get(catalogued)["items"][0]["spec"]["nodeName"], host);

    let generations =
        "get controlplane,ovncentral,ovnchassis,neutronmetadataagent -n openstack -o jsonpath={..generation}";
    lab.run("run chaos-lab").exits(0);
    assert_eq!(succeed(lab.kubectl(generations)), "1 1 1 1");
    assert!(!lab.all_text("runs").contains(PASSWORD));

    programs.lock().unwrap().host = "another".into();
    lab.run("run chaos-lab --set POD_TIMEOUT=15").exits(1).says(&["Nova to map the host"]);
    succeed(lab.kubectl("label controlplane/controlplane -n openstack app.kubernetes.io/part-of-"));
    lab.set_status("node/cobaltcore-control-plane", json!({"allocatable": {"memory": "16Gi"}}));
    lab.run("run chaos-lab").exits(2).says(&["is not chaos-lab's", "needs 18 GiB of memory"]);
    lab.finish();
}
