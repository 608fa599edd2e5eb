// The check after F5, and the check at the session's end.

import "../../lib/control_plane" as control_plane;
import "../../lib/cloud" as clouds;
import "guests" as guests;
import "judge" as judge;
import "probes" as probes;

setting("LAB_FAULTS_VOLUME_TIMEOUT", seconds(300), "For the new volume after F5 to be available");

// The first line of the 512-byte block $1 of the volume $0.
const READ_BLOCK = #"dd bs=512 count=1 skip="$1" <"$(ls /var/lib/cinder/mnt/*/volume-"$0")" | tr -d '\0' | head -n 1"#;

fn new_volume(lab) {
    let cloud = lab.cloud;
    let volume = cloud.create("volume", #{ name: "lab-chaos-vol-after", size: 1, volume_type: "nfs" });
    check("after F5: a new volume becomes available", || {
        cloud.wait_status("volume", volume.id, "available", #{ timeout: setting("LAB_FAULTS_VOLUME_TIMEOUT") })
    });
    check("after F5: the new volume is deleted", || {
        cloud.destroy("volume", volume.id, #{ timeout: setting("VOLUME_TIMEOUT") })
    });
}

fn counter(lab) {
    let is_released = check("the end: the disk probe stops and the volume is detached", || {
        guests::stop_disk_probe(lab);
        clouds::detach(lab.cloud, #{ id: lab.volume, name: "lab-chaos-nfs" });
    });
    if !is_released {
        return;
    }
    let written = probes::merged_with([], lab.cloud.console_log(lab.server)).filter(|line| line.contains(" ok"));
    let history = #{
        version: 1,
        last_ok: probes::newest(written, "disk"),
        marker: block(lab, 0),
        counter: block(lab, 8),
    };
    write_file("history/end.json", to_json(history));
    for check in judge::ending(history) {
        expect(`the end: ${check.name}`, check.holds, check.detail);
    }
}

private fn block(lab, number) {
    let service = object("Deployment", control_plane::id("cinder-volume-nfs1"));
    service.exec(["sh", "-c", global::READ_BLOCK, lab.volume, `${number}`]).stdout.trimmed()
}
