// Empties an OpenStack from a Job beside it, where the catalog's internal endpoints resolve.

import "removal" as removal;

const NAME = "teardown-openstack-cleanup";

fn delete_all(plane) {
    let namespace = plane.metadata.namespace;
    let cloud = `${plane.metadata.name}-admin-password-cloud`;
    let nova = object("Deployment", `${namespace}/${plane.metadata.name}-nova`).list();
    if nova.is_empty() || !object("Secret", `${namespace}/${cloud}`).exists() || removal::is_deleting(plane) {
        return;
    }
    if nova[0].at("status.availableReplicas", 0) == 0 {
        return warn(`Nova of ${plane.metadata.name} is not available, so its servers and volumes are not deleted`);
    }
    log(`Deleting the servers and volumes of ${plane.metadata.name}...`);
    let job = cleanup_job(namespace, nova[0].spec.template.spec, cloud);
    removal::remove("the Job of an earlier run", job);
    job.apply();
    // A failed Job stays, so that its log can be read.
    job.wait_ready(removal::patience());
    removal::remove("the finished Job", job);
}

// Nova's image has Python and the OpenStack SDK, and is on the nodes already.
private fn cleanup_job(namespace, nova, cloud) {
    let container = #{
        name: "cleanup",
        image: nova.containers[0].image,
        command: ["python3", "-u", "-c", read_beside("empty_openstack.py")],
        volumeMounts: [#{ name: "cloud", mountPath: "/etc/openstack", readOnly: true }],
        securityContext: #{ allowPrivilegeEscalation: false, capabilities: #{ drop: ["ALL"] } },
    };
    let pod = #{
        restartPolicy: "Never",
        automountServiceAccountToken: false,
        imagePullSecrets: nova.at("imagePullSecrets", []),
        securityContext: #{ runAsNonRoot: true, runAsUser: 42424, seccompProfile: #{ type: "RuntimeDefault" } },
        containers: [container],
        volumes: [#{ name: "cloud", secret: #{ secretName: cloud } }],
    };
    let deadline = setting("TEARDOWN_TIMEOUT") + minutes(1);
    #{
        apiVersion: "batch/v1",
        kind: "Job",
        metadata: #{ namespace: namespace, name: global::NAME },
        spec: #{ backoffLimit: 0, activeDeadlineSeconds: deadline.millis / 1000, template: #{ spec: pod } },
    }
}
