// A stand-in for what Neutron's and Nova's operators do with the shared secret: a new value rolls its users.

task("roll", || {
    let users = [
        object("DaemonSet", "openstack/lab-metadata-agent-metadata-agent"),
        object("Deployment", "openstack/controlplane-nova-metadata"),
    ];
    let secret = object("Secret", "openstack/controlplane-nova-metadata-secret");
    let known = ();
    loop {
        let hash = sha256(secret.secret_value("shared_secret"));
        if hash != known {
            let annotations = #{ "neutron.c5c3.io/metadata-secret-hash": hash };
            users.patch(#{ spec: #{ template: #{ metadata: #{ annotations: annotations } } } });
            print("stamped");
            known = hash;
        }
        sleep(1);
    }
});
