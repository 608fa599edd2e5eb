//! The probe of a Nova guest, with only the applets that CirrOS has.

use crate::support::command::succeed;
use crate::support::{Cluster, has_root, source};

/// Shell for a node: defines `probe_lines COUNT`, which boots the probe at `address` and prints its first lines.
/// It belongs in a PID namespace of its own, whose end is the probe's.
fn cirros(address: &str) -> String {
    let read = |path| std::fs::read_to_string(source(path)).unwrap();
    let listed = read("lab/sandbox/images/hypervisor/guest/applets.txt");
    let applets = listed.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join(" ");
    let probe = read("scenarios/cobaltcore/lib/guest-probe.sh");
    format!(
        r#"cd "$(mktemp -d)"; mkdir bin; mkfifo console
        for applet in {applets}; do ln -s /bin/busybox "bin/$applet"; done
        cat >probe.sh <<'END'
{probe}END
        probe_lines() {{ env -i PATH="$PWD/bin" CONSOLE=console REPEAT=1 ADDRESS={address} sh probe.sh; head -n "$1" console; }}
        "#
    )
}

#[apply(case!)]
fn it_logs_the_uuid_the_status_and_an_answer_that_never_ends() {
    if !has_root("the guest's probe") {
        return;
    }
    let server = r#"mkdir cgi-bin; cat >cgi-bin/metadata <<'END'
#!/bin/sh
echo >>asked
case $(wc -l <asked) in
2) printf 'Status: 503 Service Unavailable\r\n\r\n' ;;
3) printf 'Status: 403 Forbidden\r\n\r\n' ;;
4) printf 'Status: 200 OK\r\n\r\n'; while printf ' '; do sleep 0.3; done ;;
*) printf 'Status: 200 OK\r\n\r\n{"uuid": "0a-1b", "name": "guest"}' ;;
esac
END
        chmod +x cgi-bin/metadata; ip link set lo up; httpd -p 127.0.0.1:80; probe_lines 5"#;
    let script = cirros("127.0.0.1/cgi-bin/metadata") + server;
    let apart = ["exec", "n1", "--", "unshare", "--net", "--pid", "--fork", "sh", "-ec", &script];
    let console = succeed(Cluster::with_nodes().sandbox(&apart));
    let lines: Vec<&str> = console.lines().collect();
    assert_eq!(lines.len(), 5, "{console}");
    for (line, text) in lines.iter().zip([" ok 0a-1b", " 503 ", " 403 ", " fail ", " ok 0a-1b"]) {
        assert!(line.starts_with("probe ") && line.contains(text), "no {text:?} in its place in {console}");
    }
    let waited_ms: u64 = lines[3].split(' ').nth(3).unwrap().parse().unwrap();
    assert!(waited_ms >= 1900, "{console}");
}
