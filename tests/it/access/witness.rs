//! Servers that tell who asked them, and the certificates to ask with.

use serde_json::Value;

use crate::support::command::succeed;
use crate::support::{Running, Workspace};

pub struct Witness {
    server: Running,
    pub address: String,
}

impl Witness {
    pub fn plain(here: &Workspace) -> Self {
        Self::start(here, &[])
    }

    /// Serves `NAME.crt`, and knows the clients of `ca.crt`.
    pub fn with_certificate(here: &Workspace, name: &str) -> Self {
        Self::start(here, &[&format!("{name}.crt"), &format!("{name}.key"), "ca.crt"])
    }

    fn start(here: &Workspace, arguments: &[&str]) -> Self {
        let (server, port) = here.python_server("witness.py", arguments);
        Self { server, address: format!("127.0.0.1:{port}") }
    }

    pub fn askers(&self) -> Vec<Value> {
        let said = self.server.so_far(None).stdout;
        said.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Each is `NAME.crt` with `NAME.key`. `ca` signs `server`, `client` and `old`, which is of X.509 version 1.
/// `lone` signs itself and says that it is an authority, as `openssl req -x509` has it by default.
pub fn issue_certificates(here: &Workspace) {
    let script = r#"
        new() { openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$1 -keyout $1.key "${@:2}"; }
        names=subjectAltName=IP:127.0.0.1,DNS:api.lab.test
        new ca -x509 -out ca.crt -addext keyUsage=keyCertSign
        new lone -x509 -out lone.crt -addext $names
        for name in server client; do
            new $name -x509 -out $name.crt -CA ca.crt -CAkey ca.key -addext $names -addext basicConstraints=CA:FALSE
        done
        new old -x509v1 -config /dev/null -out old.crt -CA ca.crt -CAkey ca.key ||
            new old | openssl x509 -req -out old.crt -CA ca.crt -CAkey ca.key
        openssl x509 -in old.crt -noout -text | grep 'Version: 1'
    "#;
    succeed(here.command("bash", &["-ec", script]));
}

/// Each field of `expected` is as in `seen`. A null one is absent.
#[track_caller]
pub fn assert_seen(seen: &Value, expected: &Value, case: &str) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(seen.pointer(&format!("/{name}")).unwrap_or(&Value::Null), value, "{name} of {case}");
    }
}
