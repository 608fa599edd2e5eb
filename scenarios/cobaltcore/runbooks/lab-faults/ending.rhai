// The check after F5, and the check at the session's end.

import "../../lib/control_plane" as control_plane;
import "../../lib/cloud" as clouds;
import "../../lib/watched_server" as watched;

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
    let last = ();
    let is_released = check("the end: the disk probe stops and the volume is detached", || {
        last = watched::stop_disk_probe(lab);
        clouds::detach(lab.cloud, #{ id: lab.volume, name: "lab-chaos-nfs" });
    });
    if !is_released {
        return;
    }
    // Stopping the probe can cut a write short of its line.
    let allowed = if last == () { [] } else { [`probe-${last}`, `probe-${last + 1}`] };
    let counter = block(lab, 8);
    expect("the end: the volume has the disk probe's last counter", counter in allowed, `"${counter}" after ${last}`);
    let marker = block(lab, 0);
    expect("the end: the volume still has its marker", marker == "nfs-volume-marker", `it begins with "${marker}"`);
}

private fn block(lab, number) {
    let service = object("Deployment", control_plane::id("cinder-volume-nfs1"));
    service.exec(["sh", "-c", global::READ_BLOCK, lab.volume, `${number}`]).stdout.trimmed()
}
