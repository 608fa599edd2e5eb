// Step 7: OpenBao's secret engines.

import "../openbao_api" as api;

task("openbao-engines", #{ needs: ["openbao-login"], about: "Enable the secret engines that are missing" }, || {
    let versioned = #{ type: "kv", options: #{ version: "2" } };
    api::enable(result("openbao-login"), "sys/mounts", #{
        "kv-v2": versioned,
        barbican: versioned,
        pki: #{ type: "pki", config: #{ max_lease_ttl: "87600h" } },
        "database/mariadb": #{ type: "database" },
    });
});
