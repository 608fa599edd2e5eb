// Checks what is deployed.
//
// With `labrig run smoke --keep-going`, each task is a test of its own.

let namespace = setting("NAMESPACE", "@NAME@", "Where the app is");

task("greeting", || {
    let text = object("ConfigMap", `${namespace}/greeting`).get().data.text;
    expect("the app has a greeting", text != "", text);
});
