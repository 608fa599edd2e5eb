// The lab's public endpoints: a tunnel to the Gateway, and the certificates to verify it with.

setting("ADMIN_SECRET", "openstack/controlplane-keystone-admin-credentials", "The Secret with the admin's password");

// The port that the catalogue's public URLs name.
export const PUBLIC_PORT = 8443;

// Returns the `tunnel`, the joined `ca` and the number of `certificates` in it. A program of its own that follows
// the catalogue needs PUBLIC_PORT as the `local_port`; `fetch` works with 0, which takes any.
fn open(local_port) {
    let service = objects("Service", #{
        namespace: "envoy-gateway-system",
        labels: "gateway.envoyproxy.io/owning-gateway-name=openstack-gw",
    });
    // Each host name has a self-signed certificate.
    let secrets = objects("Secret", #{ namespace: "openstack" }).list();
    let authorities = secrets.filter(|each| each.metadata.name.ends_with("-nip-io-tls") && each.at("data.ca.crt", "") != "");
    if authorities.is_empty() {
        fail("no Secret openstack/*-nip-io-tls has a ca.crt, so the Gateway cannot be verified");
    }
    #{
        tunnel: service.tunnel(443, #{ local_port: local_port }),
        ca: authorities.map(|each| base64_decode(each.data["ca.crt"]).trimmed() + "\n").join(""),
        certificates: authorities.len(),
    }
}

fn url(service, path) {
    `https://${service}.127-0-0-1.nip.io:${global::PUBLIC_PORT}${path}`
}

// As `http`, through the tunnel and with no need to resolve the name.
fn fetch(gateway, address, options) {
    http(address, options + #{ via: gateway.tunnel.address, ca: gateway.ca })
}

// The `auth` of a clouds.yaml.
fn admin_auth() {
    #{
        auth_url: url("keystone", "/v3"),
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
