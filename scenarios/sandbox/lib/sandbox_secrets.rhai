// The Secrets of the sandbox lab.

// The fixed addresses of the Services in lab/sandbox/openstack.
const KEYSTONE = "http://10.96.0.50:5000/v3";
const MARIADB = "10.96.0.33:3306";
const RABBITMQ = "10.96.0.56:5672";

// Returns the values that hold. Pods read a Secret once, at their start, so a second run must keep it.
private fn create_once(name, values) {
    for existing in object("Secret", `openstack/${name}`).list() {
        for key in values.keys() {
            values[key] = base64_decode(existing.data[key]);
        }
        return values;
    }
    store(name, values);
    values
}

// The keys are there in every form, so that only the addresses say whether TLS is spoken.
fn create_for_ovn(with_gateway) {
    create_once("controlplane-nova-metadata-secret", #{ shared_secret: random_secret(32) });
    store("lab-chassis-client", create_once("controlplane-ovn-tls", random_certificate([])));
    if with_gateway {
        let gateway = create_once("controlplane-metadata-gateway-tls", random_certificate(["10.96.0.77"]));
        store("nova-metadata-ca", #{ "ca.crt": gateway["ca.crt"] });
    }
}

// Draws OpenStack's passwords and keys, and stores for each service the options that hold one.
fn create_for_openstack() {
    let passwords = create_once("controlplane-passwords", #{
        ADMIN_PASSWORD: random_secret(16),
        SERVICE_PASSWORD: random_secret(16),
        DATABASE_PASSWORD: random_secret(16),
        MESSAGING_PASSWORD: random_secret(16),
    });
    create_once("controlplane-keystone-keys", #{ "0": fernet_key(), "1": fernet_key() });
    store("controlplane-admin-password-cloud", #{ "clouds.yaml": clouds_yaml(passwords.ADMIN_PASSWORD) });

    let database = `mysql+pymysql://openstack:${passwords.DATABASE_PASSWORD}@${global::MARIADB}`;
    let service = passwords.SERVICE_PASSWORD;
    let api = #{ OS_KEYSTONE_AUTHTOKEN__PASSWORD: service };
    // nova-compute reaches the databases only through the conductor.
    let compute = #{
        OS_DEFAULT__TRANSPORT_URL: `rabbit://openstack:${passwords.MESSAGING_PASSWORD}@${global::RABBITMQ}/`,
        OS_NEUTRON__PASSWORD: service,
        OS_PLACEMENT__PASSWORD: service,
    };
    let environments = #{
        keystone: #{ OS_DATABASE__CONNECTION: `${database}/keystone` },
        neutron: api + #{ OS_DATABASE__CONNECTION: `${database}/neutron`, OS_NOVA__PASSWORD: service },
        placement: api + #{ OS_PLACEMENT_DATABASE__CONNECTION: `${database}/placement` },
        glance: api + #{ OS_DATABASE__CONNECTION: `${database}/glance` },
        nova: api + compute + #{
            OS_DATABASE__CONNECTION: `${database}/nova`,
            OS_API_DATABASE__CONNECTION: `${database}/nova_api`,
        },
        "nova-compute": compute,
    };
    for name in environments.keys() {
        store(`controlplane-${name}-environment`, environments[name]);
    }
}

private fn store(name, values) {
    for key in values.keys() {
        values[key] = base64_encode(values[key]);
    }
    apply(#{ apiVersion: "v1", kind: "Secret", metadata: #{ namespace: "openstack", name: name }, data: values });
}

// 32 bytes in base64. Here the bytes are hex digits.
private fn fernet_key() {
    base64_encode(random_secret(16))
}

private fn clouds_yaml(password) {
    let auth = #{
        auth_url: global::KEYSTONE,
        username: "admin",
        password: password,
        project_name: "admin",
        user_domain_name: "Default",
        project_domain_name: "Default",
    };
    to_yaml(#{ clouds: #{ admin: #{ auth: auth, region_name: "RegionOne", identity_api_version: 3 } } })
}
