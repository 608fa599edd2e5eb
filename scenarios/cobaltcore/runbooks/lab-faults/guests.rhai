// The server under the faults, its volume, its peer on another node, and the two probes in it.

import "../../lib/cloud" as clouds;
import "../../lib/guest" as guest;

setting("LAB_FAULTS_PROBE_PAUSE", 2, "The seconds between two lines of each probe in the guest", #{ min: 1 });

// Returns the `lab` of the other modules. All of it goes when the run ends, or by `labrig recover`.
fn create_all(site) {
    let cloud = site.cloud;
    let network = cloud.create("network", #{ name: "lab-chaos-net" });
    cloud.create("subnet", #{ name: "lab-chaos-subnet", network_id: network.id, ip_version: 4, cidr: "10.239.0.0/24" });
    // Before the servers, so that it is deleted after them, once nothing holds it.
    let volume = cloud.create("volume", #{ name: "lab-chaos-nfs", size: 1, volume_type: "nfs" });
    let common = #{ imageRef: site.image, flavorRef: site.flavor, networks: [#{ uuid: network.id }] };
    let booting = [site.host, site.peer_host].map(|host, index| {
        cloud.create("server", common + #{ name: `lab-chaos-${index}`, host: host })
    });
    let servers = booting.map(|server| {
        cloud.wait_status("server", server.id, "ACTIVE", #{ timeout: setting("SERVER_TIMEOUT") })
    });
    cloud.wait_status("volume", volume.id, "available", #{ timeout: setting("VOLUME_TIMEOUT") });
    let lab = #{
        cloud: cloud,
        server: servers[0].id,
        host: clouds::host_of(servers[0]),
        domain: clouds::domain_of(servers[0]),
        volume: volume.id,
        device: shell_word(clouds::attach(cloud, servers[0], volume)),
        peer: shell_word(clouds::address_of(servers[1])),
    };
    // The guest may notice the disk a moment after Cinder calls it in use.
    let mark = `test -e ${lab.device} && echo nfs-volume-marker | dd of=${lab.device} && sync`;
    retry(|| as_root_in(lab, [mark]), #{ attempts: 10 });
    start_probes(lab);
    lab
}

// The disk probe writes at byte 4096, past the marker. While it blocks it writes no line.
fn start_probes(lab) {
    let pause = `sleep ${setting("LAB_FAULTS_PROBE_PAUSE")}`;
    let net = `ping -c 1 -W 1 ${lab.peer} >/dev/null 2>&1 && r=ok || r=lost; echo lab-probe net $(date -u +%T) $r`;
    let write = `n=$((n + 1)); echo probe-$n | dd of=${lab.device} bs=512 seek=8 2>/dev/null && sync`;
    let disk = `${write} && r=ok || r=error; echo lab-probe disk $(date -u +%T) $r $n`;
    as_root_in(lab, [
        `while :; do ${net}; ${pause}; done >/dev/ttyS0 2>&1 &`,
        `n=0; while :; do ${disk}; ${pause}; done >/dev/ttyS0 2>&1 & echo $! >/tmp/disk-probe.pid`,
    ]);
}

fn stop_disk_probe(lab) {
    as_root_in(lab, ["kill $(cat /tmp/disk-probe.pid)"]);
}

// Why the console gives no prompt, or "" if it does.
fn console_silence(lab) {
    tolerate(|| {
        guest::run(lab.cloud.resource("server", lab.server), []);
        ""
    }, |error| `the console does not answer: ${error.message.lines()[0]}`)
}

private fn as_root_in(lab, scripts) {
    let commands = scripts.map(|script| `sudo sh -c '${script}'`);
    for (ended, index) in guest::run(lab.cloud.resource("server", lab.server), commands) {
        if ended.code != 0 {
            throw #{ message: `in lab-chaos-0, ${scripts[index]} exited ${ended.code}: ${ended.output}` };
        }
    }
}

private fn shell_word(text) {
    if !text.matches("^[0-9A-Za-z/.:]+$") {
        fail(`OpenStack gave "${text}" as a device or an address`);
    }
    text
}
