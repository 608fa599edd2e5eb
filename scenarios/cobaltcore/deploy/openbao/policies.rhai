// Step 7: OpenBao's policies, from the files of the overlays.

import "../../lib/openbao_api" as api;

setting(
    "POLICIES_DIR",
    "deploy/openbao/policies",
    "The directory of OpenBao's *.hcl policies, relative to the checkout",
);

// Returns the text of each policy by its name.
guard("policy-files", #{ about: "There are policies to load" }, || {
    let directory = checkout_path(setting("POLICIES_DIR"));
    let files = if file_exists(directory) { list_files(directory).filter(|file| file.ends_with(".hcl")) } else { [] };
    if files.is_empty() {
        refuse(`POLICIES_DIR: ${directory} holds no *.hcl file`);
    }
    let policies = #{};
    for file in files {
        policies[file.sub_string(0, file.len() - ".hcl".len())] = read_file(`${directory}/${file}`);
    }
    policies
});

task("openbao-policies", #{
    needs: ["openbao-login"],
    after: ["openbao-auth"],
    about: "Write the policies of POLICIES_DIR",
}, || {
    let bao = result("openbao-login");
    let placeholder = "KUBERNETES_MANAGEMENT_ACCESSOR";
    let accessor = bao.read("sys/auth").at("kubernetes/management/.accessor", "");
    let policies = result("policy-files");
    if accessor == "" && !is_plan() && policies.values().some(|text| placeholder in text) {
        fail("the policies need the auth mount kubernetes/management: run `labrig up openbao-auth`");
    }
    for name in policies.keys() {
        api::ensure(bao, `sys/policies/acl/${name}`, #{ policy: policies[name].replaced(placeholder, accessor) });
    }
});
