// Copying a run from the reports volume into the run directory.

import "job" as job;

// `run` is a name, or `()` for the newest. Returns `run`, `files` (texts by name) and `is_live`.
fn copy_run(run) {
    if !object("PersistentVolumeClaim", "dizzy/dizzy-soak-reports").exists() {
        fail("no soak has run here: there is no claim dizzy/dizzy-soak-reports");
    }
    if job::runner_phase() == "Running" {
        let saved = tolerate(|| {
            let copy = read_run(job::runner_pods(), "runner", run);
            saved_copy(copy + #{ is_live: copy.run == job::run_of_job() })
        }, |error| warn(`cannot copy from the soak's pod, which may just have ended: ${error}`));
        if saved != () {
            return saved;
        }
    }
    defer(|| job::reader_pod().delete());
    job::reader_pod().delete();
    [reader_manifest()].apply().wait_ready(job::start_timeout());
    let copy = read_run(job::reader_pod(), "reader", run);
    job::reader_pod().delete();
    saved_copy(copy + #{ is_live: job::runner_phase() == "Running" && copy.run == job::run_of_job() })
}

// Returns the path of the file.
fn save_beside(run, name, text) {
    write_file(`dizzy-soak/${run}/${name}`, text)
}

private fn saved_copy(copy) {
    for name in copy.files.keys() {
        save_beside(copy.run, name, copy.files[name]);
    }
    copy
}

private fn read_run(pod, container, wanted) {
    let options = #{ container: container };
    let runs = pod.exec(["ls", "/reports"], options).stdout.lines().filter(|name| name.matches("^[0-9]{8}T[0-9]{6}Z$"));
    runs.sort();
    let run = wanted ?? runs.get(-1) ?? fail("the reports volume holds no run");
    if run !in runs {
        fail(`the reports volume has no run ${run}; it has [${runs.join(", ")}]`);
    }
    let directory = `/reports/${run}/`;
    // meta.json first: if it says that the run has finished, the other files are whole.
    let files = #{ "meta.json": pod.exec(["cat", `${directory}meta.json`], options).stdout };
    let paths = pod.exec(["find", directory, "-type", "f", "!", "-name", "meta.*"], options).stdout.lines();
    let texts = parallel_map(paths, |path| pod.exec(["cat", path], options).stdout, #{ limit: 4 });
    for (path, index) in paths {
        files[path.sub_string(directory.len())] = texts[index];
    }
    #{ run: run, files: files }
}

private fn reader_manifest() {
    let runner = job::job_template().spec.template.spec;
    #{
        apiVersion: "v1",
        kind: "Pod",
        metadata: #{ namespace: "dizzy", name: "dizzy-soak-reader" },
        spec: #{
            restartPolicy: "Never",
            automountServiceAccountToken: false,
            terminationGracePeriodSeconds: 1,
            securityContext: runner.securityContext,
            volumes: [
                #{ name: "reports", persistentVolumeClaim: #{ claimName: "dizzy-soak-reports", readOnly: true } },
            ],
            containers: [#{
                name: "reader",
                image: runner.containers[0].image,
                command: ["bash", "-c", "trap exit TERM; sleep 3600 & wait"],
                securityContext: runner.containers[0].securityContext,
                volumeMounts: [#{ name: "reports", mountPath: "/reports", readOnly: true }],
            }],
        },
    }
}
