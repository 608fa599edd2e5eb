//! The forms of a kubeconfig. kubectl is the control: the server must see the same client in both.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use duct::Expression;
use serde_json::{Value, json};

use super::assert_one_line;
use super::witness::{Witness, assert_seen, issue_certificates};
use crate::support::command::{overriding, run};
use crate::support::{Workspace, eventually, proxy};

const ASK: &str = "run who.rhai";

struct Bench {
    here: Workspace,
    witness: Witness,
}

impl Bench {
    fn new() -> Self {
        let here = Workspace::new();
        issue_certificates(&here);
        here.write("who.rhai", r#"task("a", || { api_get("/who"); });"#).write("token", "of-file\n");
        Self { witness: Witness::with_certificate(&here, "server"), here }
    }

    /// In a directory of its own, so that a path in it means something else than in the working directory.
    fn configure(&self, cluster: &Value, user: &Value) {
        let mut whole = json!({"server": format!("https://{}", self.witness.address), "certificate-authority": "../ca.crt"});
        whole.as_object_mut().unwrap().extend(cluster.as_object().unwrap().clone());
        let config = json!({
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "k", "user": "u"}}],
            "clusters": [{"name": "k", "cluster": whole}],
            "users": [{"name": "u", "user": user}],
        });
        self.here.write("kube/config", config.to_string());
    }

    fn encoded(&self, file: &str) -> String {
        BASE64_STANDARD.encode(self.here.read(file))
    }

    fn labrig(&self, arguments: &str) -> Expression {
        overriding(self.here.labrig(arguments), "KUBECONFIG", "kube/config")
    }

    #[track_caller]
    fn assert_as_kubectl(&self, witness: &Witness, files: &str, expected: &Value, case: &str) {
        let before = witness.askers().len();
        for program in [self.here.kubectl("get --raw /who"), self.here.labrig(ASK)] {
            let ran = run(overriding(program, "KUBECONFIG", files));
            assert_eq!(ran.code, Some(0), "{case}: {ran}");
        }
        let [control, own] = &witness.askers()[before..] else { panic!("{case}: not two requests") };
        assert_eq!(own, control, "{case}");
        assert_seen(own, expected, case);
    }
}

fn bearer(token: &str) -> Value {
    json!({"authorization": format!("Bearer {token}")})
}

fn plugin(script: &str) -> Value {
    json!({"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "sh", "args": ["-c", script]})
}

fn credential(status: Value) -> String {
    json!({"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": status})
        .to_string()
}

#[apply(case!)]
fn each_form_of_a_user_is_the_same_user_as_in_kubectl() {
    let bench = Bench::new();
    let here = &bench.here;
    let pair = json!({"clientCertificateData": here.read("old.crt"), "clientKeyData": here.read("old.key"), "token": "both"});
    here.write("pair", credential(pair)).write("empty", "");
    let told = r#"case $KUBERNETES_EXEC_INFO in *'"interactive":false'*) ;; *) exit 1;; esac
        for part in '"server":"https:' '"certificate-authority-data":"LS0t' '"audience":"lab"'; do
            echo "$KUBERNETES_EXEC_INFO" | grep -qF "$part" || exit 1
        done"#;
    let answer = credential(json!({"token": "%s"}));
    here.write("kube/bin/login", format!("#!/bin/sh\n{told}\nprintf '{answer}' \"$#$WORD${{BLANK-unset}}\""));
    std::fs::set_permissions(here.path("kube/bin/login"), PermissionsExt::from_mode(0o755)).unwrap();
    let variables =
        json!([{"name": "WORD", "value": "a"}, {"name": "WORD", "value": "b"}, {"name": "BLANK"}]);
    let beside = json!({
        "apiVersion": "client.authentication.k8s.io/v1beta1", "command": "./bin/login", "args": [""],
        "env": variables, "provideClusterInfo": true, "installHint": null,
    });
    let claims = BASE64_URL_SAFE_NO_PAD.encode(r#"{"exp":32503680000}"#);
    let jwt = format!("e30.{claims}.e30");
    let oidc = json!({"id-token": jwt, "client-id": "c", "idp-issuer-url": "https://127.0.0.1:1"});
    let wrapped = bench.encoded("client.crt").as_bytes().chunks(64).collect::<Vec<_>>().join(&b'\n');
    let wrapped = String::from_utf8(wrapped).unwrap();
    here.write("both.pem", here.read("client.key") + &here.read("client.crt"));

    let extensions = json!([{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "lab"}}]);
    for (user, expected) in [
        (
            json!({"token": "own", "username": "", "tokenFile": "", "client-key-data": "", "exec": null, "as": ""}),
            bearer("own"),
        ),
        (json!({"token": "", "tokenFile": "../token"}), bearer("of-file")),
        (json!({"token": "own", "tokenFile": "../token"}), bearer("of-file")),
        (json!({"token": "own", "tokenFile": "../empty"}), bearer("own")),
        (
            json!({"token": "own", "exec": plugin("exit 1"), "client-key": "absent", "unknown": [1]}),
            bearer("own"),
        ),
        (json!({"username": "u"}), json!({"authorization": "Basic dTo="})),
        (
            json!({"client-certificate": "../old.crt", "client-key": "../old.key"}),
            json!({"certificate": "old"}),
        ),
        (
            json!({"client-certificate": "../both.pem", "client-key": "../both.pem", "exec": plugin("exit 1")}),
            json!({"certificate": "client", "authorization": null}),
        ),
        (
            json!({"client-certificate-data": wrapped, "client-key-data": bench.encoded("client.key"), "token": "own"}),
            json!({"certificate": "client", "authorization": "Bearer own"}),
        ),
        (json!({"exec": plugin("cat pair")}), json!({"certificate": "old", "authorization": "Bearer both"})),
        (json!({"exec": beside}), bearer("1b")),
        (json!({"auth-provider": {"name": "oidc", "config": oidc}}), bearer(&jwt)),
        (
            json!({"token": "own", "as": "jo", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"k": ["v"]}}),
            json!({"impersonate-user": "jo", "impersonate-group": "a, b", "impersonate-extra-k": "v"}),
        ),
    ] {
        bench.configure(&json!({"extensions": extensions}), &user);
        bench.assert_as_kubectl(&bench.witness, "kube/config", &expected, &user.to_string());
    }
}

#[apply(case!)]
fn each_form_of_a_cluster_is_reached_as_by_kubectl() {
    let bench = Bench::new();
    let (here, signed) = (&bench.here, &bench.witness);
    let (lone, plain) = (Witness::with_certificate(here, "lone"), Witness::plain(here));
    here.write(
        "bundle",
        format!("a comment\n{}{}", here.read("lone.crt"), here.read("ca.crt")).replace('\n', "\r\n"),
    );
    let own = bearer("own");
    let elsewhere = |proxy: String| json!({"server": "https://api.lab.test", "proxy-url": proxy});
    for (witness, cluster, expected) in [
        (
            signed,
            json!({"tls-server-name": "", "proxy-url": "", "certificate-authority-data": "", "extensions": null}),
            &own,
        ),
        (
            signed,
            json!({"certificate-authority": "", "certificate-authority-data": bench.encoded("server.crt")}),
            &own,
        ),
        (signed, json!({"certificate-authority": "../bundle", "tls-server-name": "api.lab.test"}), &own),
        (signed, json!({"certificate-authority": null, "insecure-skip-tls-verify": true}), &own),
        (signed, json!({"server": format!("HTTPS://{}/", signed.address)}), &own),
        (signed, elsewhere(format!("http://jo:p%40ss@{}", connect_proxy(&signed.address))), &own),
        (signed, elsewhere(format!("socks5://jo:p%40ss@{}", socks_proxy(&signed.address))), &own),
        (
            &lone,
            json!({"server": format!("https://{}", lone.address), "certificate-authority": "../lone.crt"}),
            &own,
        ),
        (
            &plain,
            json!({"server": format!("http://u:p@{}", plain.address)}),
            &json!({"authorization": "Basic dTpw"}),
        ),
    ] {
        bench.configure(&cluster, &json!({"token": "own"}));
        bench.assert_as_kubectl(witness, "kube/config", expected, &cluster.to_string());
    }
}

#[apply(case!)]
fn a_token_goes_over_plain_http_only_where_it_stays_on_this_machine() {
    let bench = Bench::new();
    let (plain, nobody) = (Witness::plain(&bench.here), json!({"authorization": null}));
    for server in [plain.address.clone(), format!("http://{}", plain.address)] {
        bench.configure(&json!({"server": server}), &json!({"exec": plugin("false")}));
        bench.assert_as_kubectl(&plain, "kube/config", &nobody, &server);
    }
    let proxy = format!("http://jo:p%40ss@{}", connect_proxy(&plain.address));
    for (cluster, expected) in [
        (json!({"server": plain.address}), &bearer("own")),
        (json!({"server": "http://api.lab.test:443", "proxy-url": proxy}), &nobody),
    ] {
        bench.configure(&cluster, &json!({"token": "own"}));
        run(bench.labrig(ASK)).exits(0);
        assert_seen(plain.askers().last().unwrap(), expected, &cluster.to_string());
    }
}

#[apply(case!)]
fn the_first_file_to_name_something_wins_and_what_is_unused_may_be_broken() {
    let bench = Bench::new();
    bench.configure(&json!({}), &json!({"token": "own"}));
    let unused = "preferences:\nclusters: [{name: a}, {name: b, cluster: {server: '::', certificate-authority: absent}}]
contexts: [{name: d, context: {namespace: x}}, {name: e, context: }]
users: [{name: f, user: {auth-provider: {name: gcp, config: }}}, {name: g, user: {exec: {env: }}}]";
    for (first, token) in [
        ("", "own"),
        ("# only a comment", "own"),
        ("current-context: ''\nclusters: null", "own"),
        (unused, "own"),
        ("users: [{name: u, user: {tokenFile: token}}]", "of-file"),
        (
            "\u{feff}users:\r\n- name: u\r\n  user: {<<: {token: a}, token: b, token: '1e10'}\r\n---\r\nusers: []",
            "1e10",
        ),
        (
            "current-context: x\ncontexts: [{name: x, context: {cluster: k, user: ''}}]\nusers: [{user: {token: nameless}}]",
            "nameless",
        ),
    ] {
        bench.here.write("first", first);
        bench.assert_as_kubectl(&bench.witness, "absent:first::kube/config:first", &bearer(token), first);
    }
}

#[apply(case!)]
fn what_cannot_connect_is_named_in_one_line() {
    let bench = Bench::new();
    let (none, token) = (json!({}), json!({"token": "own-secret"}));
    let pair = |certificate: &str, key: &str| json!({"client-certificate": certificate, "client-key": key});
    let mut always = plugin("true");
    always["interactiveMode"] = "Always".into();
    for (cluster, user, said) in [
        (&json!({"certificate-authority": "../lone.crt"}), &token, "UnknownIssuer"),
        (
            &json!({"certificate-authority": "../server.crt", "tls-server-name": "b.test"}),
            &token,
            "not valid for name",
        ),
        (&json!({"certificate-authority": "../token"}), &token, "authority holds no PEM certificate"),
        (&json!({"certificate-authority": "absent"}), &token, "kube/absent"),
        (&json!({"server": ""}), &token, "cluster \"k\": it has no server"),
        (&json!({"server": "ftp://u:own-secret@127.0.0.1"}), &token, "its server is neither"),
        (&json!({"proxy-url": "socks4://127.0.0.1:1"}), &token, "proxy-url is not the URL"),
        (&none, &json!({"token": ["own-secret"]}), "user \"u\" has an invalid token"),
        (&none, &json!({"token": "own-secret\nmore"}), "the token holds a line break"),
        (&none, &json!({"auth-provider": {"name": "azure"}}), "auth-provider \"azure\" is not supported"),
        (&none, &json!({"exec": always}), "stdin is not a terminal"),
        (&none, &pair("../client.crt", "../old.key"), "does not belong to the client certificate"),
        (&none, &pair("../client.crt", ""), "no client-key"),
    ] {
        bench.configure(cluster, user);
        assert_one_line(run(bench.labrig("wait namespace/a")).never_says(&["own-secret"]), &[said]);
    }
    assert_eq!(bench.witness.askers(), [] as [Value; 0]);
}

#[apply(case!)]
fn a_wrong_kubeconfig_or_context_is_not_blamed_on_a_script_line() {
    let bench = Bench::new();
    bench.configure(&json!({}), &json!({}));
    for (flag, said) in
        [("--kubeconfig absent", "the kubeconfig: absent: No such"), ("--context d", "no context \"d\"")]
    {
        run(bench.labrig(&format!("{ASK} {flag}")))
            .exits(2)
            .says(&[said])
            .never_says(&["api_get", "who.rhai:1"]);
    }
}

#[apply(case!)]
fn a_server_that_does_not_know_its_roles_yet_is_greeted_again() {
    let (bench, is_waking) = (Bench::new(), AtomicBool::new(true));
    let waking = proxy::serve(move |asked| {
        asked.reply(if is_waking.swap(false, Ordering::SeqCst) { 403 } else { 200 }, "{}")
    });
    let denying = proxy::serve(|asked| asked.reply(403, "{}"));
    for (address, code) in [(waking, 0), (denying, 2)] {
        bench.configure(&json!({"server": address.to_string()}), &json!({}));
        run(bench.labrig(ASK)).exits(code);
    }
}

#[apply(case!)]
fn a_plugin_that_hangs_is_killed_with_what_it_started() {
    let bench = Bench::new();
    let hang = "sleep 1000 & echo $! >child; wait";
    let child_ends = || {
        let command_line = format!("/proc/{}/cmdline", bench.here.read("child").trim());
        eventually("the plugin's child to end", || {
            std::fs::read(&command_line).unwrap_or_default().is_empty()
        });
        std::fs::remove_file(bench.here.path("child")).unwrap();
    };
    bench.configure(&json!({}), &json!({"exec": plugin(hang)}));
    let timed_out = run(bench.labrig("wait namespace/a --timeout 1s"));
    assert_one_line(timed_out, &["the credential plugin sh had not finished after 5s"]);
    child_ends();

    // Its token has expired at once, so the first request asks it again.
    let expired = credential(json!({"token": "own", "expirationTimestamp": "2020-01-01T00:00:00Z"}));
    bench.here.write("once", expired);
    bench.configure(
        &json!({}),
        &json!({"exec": plugin(&format!("[ -e once ] && cat once && exec rm once; {hang}"))}),
    );
    let interrupted = crate::support::Running::start(bench.labrig(ASK));
    eventually("the second call", || bench.here.path("child").metadata().is_ok_and(|file| file.len() > 0));
    assert_ne!(interrupted.signal(nix::sys::signal::Signal::SIGTERM).finish().code, Some(0));
    child_ends();
}

/// Leads to `server` whatever is asked for, if the user is `jo` with the password `p@ss`.
fn connect_proxy(server: &str) -> std::net::SocketAddr {
    let server = server.to_string();
    proxy::serve(move |exchange| {
        assert!(
            exchange.line().starts_with("CONNECT api.lab.test:443")
                && exchange.head.contains("Basic am86cEBzcw==")
        );
        let mut client = exchange.client.into_inner();
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        relay(client, &server);
    })
}

/// As [`connect_proxy`].
fn socks_proxy(server: &str) -> std::net::SocketAddr {
    let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.to_string());
    let address = listener.local_addr().unwrap();
    let steps: [(&[u8], &[u8]); 3] = [
        (b"\x02", b"\x05\x02"),
        (b"\x01\x02jo\x04p@ss", b"\x01\x00"),
        (b"\x0capi.lab.test\x01\xbb", b"\x05\x00\x00\x01\x7f\x00\x00\x01\x00\x00"),
    ];
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            for (ending, answer) in steps {
                let mut message = [0; 64];
                let length = client.read(&mut message).unwrap();
                assert!(message[..length].ends_with(ending));
                client.write_all(answer).unwrap();
            }
            let server = server.clone();
            std::thread::spawn(move || relay(client, &server));
        }
    });
    address
}

fn relay(mut client: TcpStream, server: &str) {
    let mut far = TcpStream::connect(server).unwrap();
    let (mut back, mut near) = (far.try_clone().unwrap(), client.try_clone().unwrap());
    std::thread::spawn(move || {
        std::io::copy(&mut back, &mut near).map(|_| near.shutdown(std::net::Shutdown::Write))
    });
    std::io::copy(&mut client, &mut far).ok();
}
