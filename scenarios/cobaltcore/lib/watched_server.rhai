// A server whose network, disk and metadata are observed through its console, and its peer on another node.

import "cloud" as clouds;
import "guest" as guest;
import "probing_servers" as probing;

setting("LAB_FAULTS_PROBE_PAUSE", 2, "The seconds between two lines of each probe in the guest", #{ min: 1 });

const WORDS = #{ net: "lab-net", disk: "lab-disk" };

// Returns the `lab` of the functions below. All of it goes when the run ends, or by `labrig recover`.
// `hosts` are those of the two servers. With a `volume_type` the disk is a volume, else a file on the root disk.
fn create_all(cloud, hosts, volume_type) {
    let network = probing::create_network(cloud, "lab-chaos-net");
    // Before the servers, so that it is deleted after them, once nothing holds it.
    let volume = if volume_type != () {
        cloud.create("volume", #{ name: "lab-chaos-nfs", size: 1, volume_type: volume_type })
    };
    let booting = hosts.map(|host, index| {
        cloud.create("server", probing::server_fields(cloud, `lab-chaos-${index}`, host, network, #{}))
    });
    let servers = booting.map(|server| {
        cloud.wait_status("server", server.id, "ACTIVE", #{ timeout: setting("SERVER_TIMEOUT") })
    });
    let lab = #{
        cloud: cloud,
        server: servers[0].id,
        host: clouds::host_of(servers[0]),
        domain: clouds::domain_of(servers[0]),
        volume: volume?.id,
        device: "/var/lib/lab-probe",
        peer: plain_word(clouds::address_of(servers[1])),
    };
    if volume != () {
        cloud.wait_status("volume", volume.id, "available", #{ timeout: setting("VOLUME_TIMEOUT") });
        lab.device = plain_word(clouds::attach(cloud, servers[0], volume));
        // The guest may notice the disk a moment after Cinder calls it in use.
        let mark = `test -e ${lab.device} && echo nfs-volume-marker | dd of=${lab.device} && sync`;
        retry(|| as_root_in(lab, [mark]), #{ attempts: 10 });
    }
    start_probes(lab);
    lab
}

// Of its network and its disk. `probe_console(lab.cloud, lab.server)` is that of its metadata.
fn observers(lab) {
    global::WORDS.values().map(|word| probe_console(lab.cloud, lab.server, word))
}

// The disk probe writes at byte 4096, past the marker.
fn start_probes(lab) {
    let script = base64_encode(read_beside("guest-loop.sh").lines().filter(|line| !line.starts_with("#")).join("\n"));
    let commands = [": >/tmp/loop.64"];
    // A console takes only so long a line.
    for start in range(0, script.len(), 400) {
        commands.push(`echo ${script.sub_string(start, 400)} >>/tmp/loop.64`);
    }
    let run = |word, command| {
        `setsid sh /tmp/loop.sh ${word} ${setting("LAB_FAULTS_PROBE_PAUSE")} "${command}" >/dev/ttyS0 2>&1 </dev/null &`
    };
    as_root_in(lab, commands + [
        "base64 -d /tmp/loop.64 >/tmp/loop.sh",
        run.call(global::WORDS.net, `ping -c 1 -W 1 ${lab.peer}`),
        run.call(global::WORDS.disk, "echo probe-\\$1 | " + `dd of=${lab.device} bs=512 seek=8 && sync`),
    ]);
}

// Returns the count of its last good write, or `()`.
fn stop_disk_probe(lab) {
    as_root_in(lab, [`kill $(cat /tmp/${global::WORDS.disk}.pid)`]);
    newest(reports(lab, global::WORDS.disk).filter(|report| report.is_ok))?.count
}

// For `eventually`: both probes end a time with a new `ok`.
fn probes_answer(lab, window) {
    let words = global::WORDS.values();
    let before = words.map(|word| newest(reports(lab, word))?.ms);
    sleep(window);
    for (word, index) in words {
        let now = newest(reports(lab, word));
        let is_new = before[index] != () && now?.ms != before[index];
        if !is_new || now?.is_ok != true {
            return pending(`the probe ${word} ${if is_new { "fails" } else { "is silent" }}`);
        }
    }
    ready("")
}

private fn newest(lines) {
    lines.reduce(|latest, line| if latest == () || line.ms > latest.ms { line } else { latest }, ())
}

// Those lines of a probe that are whole.
private fn reports(lab, word) {
    let lines = lab.cloud.console_log(lab.server, 200).lines().filter(|line| word in line);
    let found = lines.map(|line| line.captures(word + #" (\d+ (\d+) 0 (?:ok (\d+)|fail \w+)) #(\d+)\s*$"#));
    found.filter(|parts| parts != () && parts[0].len() == parse_int(parts[3])).map(|parts| {
        let is_ok = " ok " in parts[0];
        #{ ms: parse_int(parts[1]), is_ok: is_ok, count: if is_ok { parse_int(parts[2]) } }
    })
}

private fn as_root_in(lab, scripts) {
    let commands = scripts.map(|script| `sudo sh -c '${script}'`);
    for (ended, index) in guest::run(lab.cloud.resource("server", lab.server), commands) {
        if ended.code != 0 {
            throw #{ message: `in lab-chaos-0, ${scripts[index]} exited ${ended.code}: ${ended.output}` };
        }
    }
}

private fn plain_word(text) {
    if !text.matches("^[0-9A-Za-z/.:]+$") {
        fail(`OpenStack gave "${text}" as a device or an address`);
    }
    text
}
