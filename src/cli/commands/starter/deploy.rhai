// Deploys the manifests.
//
// `labrig up` runs this, `labrig plan` shows what that would change, and `labrig down` removes it.

let namespace = setting("NAMESPACE", "@NAME@", "Where the app goes");
let greeting = setting("GREETING", "hello", "What it says");

task("namespace", || {
    apply(#{ apiVersion: "v1", kind: "Namespace", metadata: #{ name: namespace } });
});

// A path is relative to this file. Take a manifest away, and the next `labrig up` deletes its object.
task("app", ["namespace"], || {
    manifests("../manifests")
        .edit("ConfigMap", "greeting", #{ data: #{ text: greeting } })
        .apply(#{ namespace: namespace })
        .wait_ready();
});
