//! The forms of `clouds.yaml`. openstacksdk is the control: Keystone must see the same login from both,
//! and the request must go to the same endpoint.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use duct::Expression;
use serde_json::{Value, json};

use super::witness::{Witness, assert_seen, issue_certificates};
use crate::support::command::{run, succeed};
use crate::support::{Cluster, LABRIG, Workspace, proxy, skip, source};

const USER: &str = "identity/password/user";

/// Its texts may hold `$URL`, `$WHO` (a user), `$WHERE` (a project) and `$AUTH` (all three, under `auth`).
#[derive(Default)]
struct Case {
    files: Vec<(&'static str, String)>,
    variables: Vec<(&'static str, &'static str)>,
    service: Option<&'static str>,
}

/// The cloud `lab`, which `OS_CLOUD` names, has these options.
fn lab(options: &str) -> Case {
    Case::default().with_cloud("clouds.yaml", options).with("OS_CLOUD", "lab")
}

fn auth(options: &str) -> Case {
    lab(&format!("auth: {{auth_url: '$URL/v3', {options}}}"))
}

impl Case {
    fn with_cloud(self, file: &'static str, options: &str) -> Self {
        self.with_file(file, &format!("clouds: {{lab: {{{options}}}}}"))
    }

    fn with_file(mut self, name: &'static str, text: &str) -> Self {
        self.files.push((name, text.into()));
        self
    }

    fn with(mut self, name: &'static str, value: &'static str) -> Self {
        self.variables.push((name, value));
        self
    }

    fn asking(self, service: &'static str) -> Self {
        Self { service: Some(service), ..self }
    }

    /// Writes its files into the directory `name`, and returns the variables and labrig's command.
    fn set_up(&self, here: &Workspace, name: &str, url: &str) -> (BTreeMap<&str, String>, Expression) {
        let filled = |text: &str| {
            text.replace("$AUTH", "auth: {auth_url: '$URL/v3', $WHO, $WHERE}")
                .replace("$WHO", "username: u, password: pass-word, user_domain_name: team")
                .replace("$WHERE", "project_name: p, project_domain_name: work")
                .replace("$URL", url)
        };
        for (file, text) in &self.files {
            here.write(&format!("{name}/{file}"), filled(text));
        }
        let service = self.service.unwrap_or("placement");
        here.write(
            &format!("{name}/who.rhai"),
            format!(r#"task("a", || {{ openstack().request("{service}", "who"); }});"#),
        );
        let places = [("HOME", "home"), ("XDG_CONFIG_HOME", "xdg")];
        let places =
            places.map(|(variable, place)| (variable, here.path(name).join(place).display().to_string()));
        let variables: BTreeMap<_, _> =
            self.variables.iter().map(|(variable, value)| (*variable, filled(value))).chain(places).collect();
        (variables.clone(), duct::cmd!(LABRIG, "run", "who.rhai").dir(here.path(name)).full_env(variables))
    }
}

/// `tests/run` installs it there.
fn sdk_python() -> Option<PathBuf> {
    let cache = std::env::var_os("XDG_CACHE_HOME").filter(|cache| !cache.is_empty()).map(PathBuf::from);
    let python =
        cache.or_else(|| Some(dirs::home_dir()?.join(".cache")))?.join("labrig-ci/openstacksdk/bin/python");
    Some(python).filter(|python| python.exists())
}

#[track_caller]
fn assert_as_sdk(here: &Workspace, witness: &Witness, url: &str, cases: &[(Case, Value)]) {
    let mut for_control = Vec::new();
    for (number, (case, expected)) in cases.iter().enumerate() {
        let (variables, labrig) = case.set_up(here, &number.to_string(), url);
        let ran = run(labrig).never_says(&["pass-word"]);
        assert_eq!(ran.code, Some(0), "{:?}: {ran}", case.files);
        assert_seen(&witness.askers()[number], expected, &format!("{:?}", case.files));
        for_control.push(json!([
            here.path(&number.to_string()),
            variables,
            case.service.unwrap_or("placement")
        ]));
    }
    let Some(python) = sdk_python() else {
        return skip("the control of clouds.yaml", "openstacksdk (tests/run)");
    };
    let control = duct::cmd!(python, source("tests/support/sdk_control.py"), json!(for_control).to_string());
    run(control.full_env([("HOME", here.path("home"))])).exits(0);
    let askers = witness.askers();
    assert_eq!(askers.len(), cases.len() * 2);
    for (number, (case, _)) in cases.iter().enumerate() {
        assert_eq!(askers[number], askers[cases.len() + number], "{:?}", case.files);
    }
}

fn at(path: &str) -> Value {
    json!({"path": format!("/{path}/who")})
}

fn user(field: &str, value: Value) -> Value {
    json!({format!("{USER}/{field}"): value})
}

fn logins() -> Vec<(Case, Value)> {
    let domains = |of_user: Value, of_project: Value| json!({format!("{USER}/domain"): of_user, "scope/project/domain": of_project});
    let named = "username: u, password: pass-word, project_name: p";
    let by_credential = |options: &str| {
        lab(&format!(
            "auth_type: v3applicationcredential, auth: {{auth_url: '$URL', application_credential_secret: pass-word, {options}}}"
        ))
    };
    let digits = "12345678901234567890123456789012";
    vec![
        (lab("$AUTH"), domains(json!({"name": "team"}), json!({"name": "work"}))),
        (
            auth("$WHO, $WHERE, user_domain_id: d1, project_domain_id: d2"),
            domains(json!({"id": "d1"}), json!({"id": "d2"})),
        ),
        (
            auth(&format!("{named}, default_domain_name: team")),
            domains(json!({"name": "team"}), json!({"name": "team"})),
        ),
        (
            auth("$WHO, project_name: p, default_domain_id: d1"),
            domains(json!({"id": "d1"}), json!({"id": "d1"})),
        ),
        (
            auth("$WHO, project_name: p, domain_name: both"),
            domains(json!({"name": "team"}), json!({"name": "both"})),
        ),
        (lab("$AUTH, auth_type: v3password, default_domain_id: d1"), user("domain", json!({"name": "team"}))),
        (auth("$WHO, domain_name: work"), json!({"scope": {"domain": {"name": "work"}}})),
        (auth("$WHO, system_scope: all"), json!({"scope": {"system": {"all": true}}})),
        (auth("$WHO, trust_id: t1"), json!({"scope/OS-TRUST:trust/id": "t1"})),
        (auth("$WHO"), json!({"scope": null})),
        (
            auth("user-id: u1, password: 1e10, tenant-id: 12e345"),
            json!({USER: {"id": "u1", "password": "1e10"}, "scope/project/id": "12e345"}),
        ),
        (
            auth(&format!("user_id: 0o17, password: 017, project_id: {digits}")),
            json!({format!("{USER}/password"): "15", "scope/project/id": digits}),
        ),
        (auth("$WHO, $WHERE, project_id: '', password: '{0} #\"'"), user("password", json!("{0} #\""))),
        (
            lab("$AUTH, username: outer, project_name: outer"),
            json!({format!("{USER}/name"): "u", "scope/project/name": "outer"}),
        ),
        (lab("auth_url: '$URL/identity/', $WHO, $WHERE"), json!({"at": "/identity/v3/auth/tokens"})),
        (
            lab("auth_type: token, auth: {auth_url: '$URL/v3', token: pass-word, $WHERE}"),
            json!({"identity/token/id": "pass-word"}),
        ),
        (
            by_credential("application_credential_id: a1"),
            json!({"identity/application_credential/id": "a1", "scope": null}),
        ),
        (
            by_credential("application_credential_name: ci, user_id: u1"),
            json!({"identity/application_credential/user": {"id": "u1"}}),
        ),
        (
            by_credential("application_credential_name: ci, username: u, user_domain_id: d1"),
            json!({"identity/application_credential/user/domain/id": "d1"}),
        ),
    ]
}

fn endpoints() -> Vec<(Case, Value)> {
    let with = |options: &str| lab(&format!("$AUTH, {options}"));
    vec![
        (with("regions: [west, east], region_name: east"), at("west/public/placement")),
        (with("region_name: 'west,east', endpoint_type: internalURL"), at("west/internal/placement")),
        (
            with("regions: [{name: west, values: {interface: internal, auth: {username: local}}}]"),
            json!({"path": "/west/internal/placement/who", format!("{USER}/name"): "local"}),
        ),
        (
            with("region_name: east, placement_region_name: west, interface: [admin, internal]"),
            at("west/internal/placement"),
        ),
        (with("placement_service_name: other, compute_interface: internal"), at("east/public/other")),
        (
            with("region_name: west, placement_endpoint_override: '$URL/{region_name}/%(project_id)s/'"),
            at("west/p1"),
        ),
        (with("compute_endpoint_override: '$URL/own/v2.1'").asking("compute"), at("own/v2.1")),
        (with("volume_interface: internal").asking("block-storage"), at("east/internal/cinder/v3")),
        (
            lab("regions: [west], auth: {auth_url: '$URL/{region_name}/v3', $WHO, $WHERE}"),
            json!({"at": "/west/v3/auth/tokens"}),
        ),
    ]
}

fn sources() -> Vec<(Case, Value)> {
    let (east, west, named) =
        ("$AUTH, region_name: east", "$AUTH, region_name: west", || Case::default().with("OS_CLOUD", "lab"));
    let in_west = || at("west/public/placement");
    let as_json = r#"{"clouds": {"lab": {"auth": {"auth_url": "$URL", "user_id": 7, "password": "pass-word"}, "regions": ["west"]}}}"#;
    let profile = "public-clouds: {shop: {auth: {auth_url: '$URL/v3', user_domain_name: shop}, regions: [west], interface: internal}}";
    let variables = [
        ("OS_AUTH_URL", "$URL"),
        ("OS_USER_ID", "u1"),
        ("OS_PASSWORD", "pass-word"),
        ("OS_REGION_NAME", "west"),
    ];
    vec![
        (named().with_cloud("clouds.yml", west).with_cloud("xdg/openstack/clouds.yaml", east), in_west()),
        (named().with_cloud("xdg/openstack/clouds.yaml", west).with_cloud("home/.config/openstack/clouds.yaml", east), in_west()),
        (named().with_file("home/.config/openstack/clouds.json", as_json), in_west()),
        (lab(east).with_cloud("own", west).with("OS_CLIENT_CONFIG_FILE", "own"), in_west()),
        (lab(west).with("OS_CLIENT_CONFIG_FILE", "absent").with("OS_REGION_NAME", "east").with("OS_USERNAME", "x"), in_west()),
        (Case::default().with_cloud("clouds.yaml", west), in_west()),
        (Case { variables: variables.into(), ..Case::default() }.with_cloud("clouds.yaml", east), in_west()),
        (lab("$AUTH").with_cloud("xdg/openstack/secure.yml", "auth: {password: other}"), user("password", json!("other"))),
        (named().with_cloud("own", west).with("OS_CLIENT_SECURE_FILE", "own"), in_west()),
        (
            lab("profile: shop, auth: {username: u, password: pass-word}").with_file("clouds-public.yaml", profile),
            json!({"path": "/west/internal/placement/who", format!("{USER}/domain/name"): "shop"}),
        ),
        (
            named().with_file("clouds.yaml", "\u{feff}base: &base {$AUTH, region_name: east}\r\nclouds:\r\n  lab: {region_name: west, <<: *base}\r\n"),
            in_west(),
        ),
    ]
}

#[apply(case!)]
fn each_form_of_a_cloud_logs_in_as_with_openstacksdk() {
    let here = Workspace::new();
    let witness = Witness::plain(&here);
    let cases: Vec<_> = [logins(), endpoints(), sources()].into_iter().flatten().collect();
    assert_as_sdk(&here, &witness, &format!("http://{}", witness.address), &cases);
}

#[apply(case!)]
fn a_cloud_is_trusted_as_by_openstacksdk() {
    let here = Workspace::new();
    issue_certificates(&here);
    here.write("both.pem", here.read("client.crt") + &here.read("client.key"));
    succeed(here.write("roots/lone.pem", here.read("lone.crt")).command("openssl", &["rehash", "roots"]));
    let witness = Witness::with_certificate(&here, "lone");
    let (url, nobody) = (format!("https://{}", witness.address), json!({"certificate": null}));
    let cases = [
        (lab("$AUTH, cacert: ../lone.crt"), nobody.clone()),
        (lab("$AUTH, cacert: ~/own.crt").with_file("home/own.crt", &here.read("lone.crt")), nobody.clone()),
        (lab("$AUTH").with("REQUESTS_CA_BUNDLE", "../roots"), nobody.clone()),
        (lab("$AUTH, verify: no, cacert: absent"), nobody),
        (lab("$AUTH, verify: ../lone.crt, cert: ../old.crt, key: ../old.key"), json!({"certificate": "old"})),
        (lab("$AUTH, insecure: 'True', cert: ../both.pem"), json!({"certificate": "client"})),
    ];
    assert_as_sdk(&here, &witness, &url, &cases);
    for case in [lab("$AUTH"), lab("$AUTH, cacert: ../ca.crt"), lab("$AUTH, insecure: no, verify: yes")] {
        run(case.set_up(&here, "refused", &url).1).exits(2).says(&["invalid peer certificate"]);
    }
}

#[apply(case!)]
fn what_is_not_supported_is_refused_by_name() {
    let here = Workspace::new();
    let witness = Witness::plain(&here);
    let cases = [
        (lab("$AUTH, auth_type: v3oidcpassword"), "auth_type v3oidcpassword is not supported"),
        (lab("$AUTH, profile: vexxhost"), "the profile vexxhost is not in clouds-public.yaml"),
        (lab("auth: {auth_url: '$URL/v2.0', $WHO}"), "version 2.0"),
        (auth("$WHO, $WHERE, system_scope: all"), "more than one of"),
        (auth("username: u").with("OS_PASSWORD", "pass-word"), "lack password"),
        (lab("auth: {$WHO}"), "lack auth_url"),
        (lab("$AUTH, cacert: absent"), "cacert: absent"),
        (lab("$AUTH").with_file("secure.yaml", "clouds: {lab: *pass-word}"), "secure.yaml: not valid YAML"),
        (
            Case::default().with_cloud("clouds.yaml", "$AUTH").with("OS_PROJECT_NAME", "other"),
            "neither OS_AUTH_URL nor OS_CLOUD",
        ),
    ];
    let url = format!("http://{}", witness.address);
    for (number, (case, said)) in cases.iter().enumerate() {
        run(case.set_up(&here, &number.to_string(), &url).1)
            .exits(2)
            .says(&[said])
            .never_says(&["pass-word"]);
    }
    run(lab("$AUTH, regions: [north]").set_up(&here, "north", &url).1).exits(1).says(&["has no placement"]);
    assert_eq!(witness.askers(), [] as [Value; 0]);
}

#[apply(case!)]
fn a_secret_brings_its_own_certificates_and_takes_nothing_of_this_machine() {
    let here = Cluster::shared().namespace("cloud-secret");
    issue_certificates(&here);
    let witness = Witness::with_certificate(&here, "server");
    let auth = json!({"auth_url": format!("https://{}", witness.address), "username": "u", "password": "pass-word", "project_name": "p"});
    let cloud = json!({"auth": auth, "cacert": "/in/a/pod", "cert": "/in/a/pod", "regions": ["west"]});
    here.write("in-secret", json!({"clouds": {"lab": cloud}}).to_string())
        .write("secure.yaml", "clouds: {lab: {auth: {username: local}}}");
    let ask = |name: &str, more: &str| {
        let files = format!("--from-file clouds.yaml=in-secret --from-file ca.crt {more}");
        succeed(here.kubectl(&format!("create secret generic {name} {files}")));
        here.task(&format!(
            r#"openstack(#{{ secret: "cloud-secret/{name}", tunnel: false }}).request("placement", "who");"#
        ))
    };
    ask("lacking", "").exits(2).says(&["needs the keys tls.crt and tls.key"]);
    ask("whole", "--from-file tls.crt=client.crt --from-file tls.key=client.key").exits(0);
    let expected = json!({
        "path": "/west/public/placement/who",
        "certificate": "client",
        USER: {"name": "u", "password": "pass-word", "domain": {"name": "Default"}},
        "scope/project/domain/name": "Default",
    });
    assert_seen(&witness.askers()[0], &expected, "a Secret");
}

#[apply(case!)]
fn a_token_is_replaced_when_it_is_refused_or_about_to_expire() {
    for (expires, refused, last) in [("2999", "none", "0"), ("2999", "0", "1"), ("2001", "none", "1")] {
        let logins = AtomicUsize::new(0);
        let address = proxy::serve(move |exchange| {
            let own = format!("http://{}", exchange.client.get_ref().local_addr().unwrap());
            let token =
                exchange.head.lines().find_map(|line| line.strip_prefix("x-auth-token: ")).map(String::from);
            let Some(token) = token else {
                let catalog =
                    json!([{"type": "placement", "endpoints": [{"interface": "public", "url": own}]}]);
                let about = json!({"token": {"expires_at": format!("{expires}-01-01T00:00:00.000000Z"), "catalog": catalog}});
                let header = format!("X-Subject-Token: {}\r\n", logins.fetch_add(1, Ordering::SeqCst));
                return exchange.reply_with(201, &header, &about.to_string());
            };
            exchange.reply(if token == refused { 401 } else { 200 }, &json!({"token": token}).to_string());
        });
        let here = Workspace::new();
        here.write(
            "clouds.yaml",
            format!("clouds: {{lab: {{auth_url: 'http://{address}', user_id: u, password: p}}}}"),
        );
        let asked =
            here.task(r#"print("token " + openstack(#{ cloud: "lab" }).request("placement", "who").token);"#);
        asked.exits(0).says(&[&format!("token {last}")]);
    }
}
