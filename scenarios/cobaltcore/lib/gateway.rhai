// The lab's public endpoints: a tunnel to the Gateway, and the certificates to verify it with.

import "control_plane" as control_plane;
import "public_names" as public_names;

setting("ADMIN_SECRET", control_plane::id("keystone-admin-credentials"), "The Secret with the admin's password");

// The port that the catalogue's public URLs name, unless the lab has one certificate for all of them.
export const PUBLIC_PORT = public_names::FORWARDED_PORT;

// The `suffix` of this lab's host names, and the `port` of its public URLs.
fn locate() {
    let listener = tls_listeners()[0];
    let secret = listener.secrets[0];
    let filter = #{ namespace: secret.namespace, fields: #{ "spec.secretName": secret.name } };
    let name = objects("Certificate.cert-manager.io", filter).if_served().list()
        .at("0.spec.dnsNames.0", listener.hostname);
    let parts = name.captures(#"^(\*|[a-z0-9-]+)\.([a-z0-9.-]+)$"#);
    if parts == () || name == "*.nip.io" {
        fail(`no Certificate for the Secret ${secret.namespace}/${secret.name} tells the Gateway's host names`);
    }
    #{ suffix: parts[1], port: if parts[0] == "*" { 443 } else { global::PUBLIC_PORT } }
}

// The joined `ca` of the Secrets that the listeners name, how many they have `named`, and how many `certificates`
// among those have a CA.
fn trust() {
    let names = [];
    for listener in tls_listeners() {
        names += listener.secrets.map(|secret| `${secret.namespace}/${secret.name}`);
    }
    names.sort();
    names.dedup();
    let authorities = names.map(|name| object("Secret", name).list().at("0.data.ca.crt", "")).filter(|ca| ca != "");
    if authorities.is_empty() {
        fail(`the Gateway cannot be verified: there is no ca.crt in its Secrets ${names.join(", ")}`);
    }
    let joined = authorities.map(|ca| base64_decode(ca).trimmed() + "\n").join("");
    #{ ca: joined, named: names.len(), certificates: authorities.len() }
}

// Returns the `tunnel`, with what `locate` and `trust` return. A program of its own that follows the catalogue to
// loopback needs the lab's `port` as the `local_port`; `fetch` works with 0, which takes any.
fn open(local_port) {
    let service = objects("Service", #{
        namespace: "envoy-gateway-system",
        labels: "gateway.envoyproxy.io/owning-gateway-name=openstack-gw",
    });
    locate() + trust() + #{ tunnel: service.tunnel(443, #{ local_port: local_port }) }
}

// A public URL as the overlays write it. `fetch` and `public_names::moved` move it to a lab's own names.
fn url(service, path) {
    public_names::url(#{ suffix: public_names::LOOPBACK, port: global::PUBLIC_PORT }, service, path)
}

// As `http`, through the tunnel and with no need to resolve the name.
fn fetch(gateway, address, options) {
    http(public_names::moved(gateway, address), options + #{ via: gateway.tunnel.address, ca: gateway.ca })
}

// The `auth` of a clouds.yaml.
fn admin_auth() {
    #{
        auth_url: public_names::url(locate(), "keystone", "/v3"),
        username: "admin",
        password: object("Secret", setting("ADMIN_SECRET")).secret_value("password"),
        project_name: "admin",
        user_domain_name: "Default",
        project_domain_name: "Default",
    }
}

// Logs in as the admin, and returns the token's `id` and `catalog`.
fn token(gateway) {
    let auth = admin_auth();
    let user = #{ name: auth.username, domain: #{ name: auth.user_domain_name }, password: auth.password };
    let scope = #{ project: #{ name: auth.project_name, domain: #{ name: auth.project_domain_name } } };
    let body = #{ auth: #{ identity: #{ methods: ["password"], password: #{ user: user } }, scope: scope } };
    let answer = fetch(gateway, `${auth.auth_url}/auth/tokens`, #{ method: "post", json: body });
    if answer.status != 201 {
        fail(`Keystone answered the admin's login with ${answer.status}`);
    }
    #{ id: secret(answer.headers["x-subject-token"]), catalog: parse_json(answer.body).token.catalog }
}

// Each has a `hostname` and `secrets`.
private fn tls_listeners() {
    let listeners = object("Gateway.gateway.networking.k8s.io", "openstack/openstack-gw").if_served().list()
        .at("0.spec.listeners", []);
    let with_tls = listeners.filter(|listener| listener.has("tls.certificateRefs.0"));
    if with_tls.is_empty() {
        fail("there is no Gateway openstack/openstack-gw with a certificate: deploy the lab first");
    }
    let found = [];
    for listener in with_tls {
        let secrets = listener.tls.certificateRefs.map(|ref| {
            #{ namespace: ref.at("namespace", "openstack"), name: ref.name }
        });
        found.push(#{ hostname: listener.at("hostname", ""), secrets: secrets });
    }
    found
}
