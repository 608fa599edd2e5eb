// On request: the database tenant of a ControlPlane that was applied by hand.

import "../control_plane" as control_plane;
import "../database_tenant" as database_tenant;
import "settings" as settings;

task("openbao-database-tenant", #{
    needs: ["openbao-login"],
    after: ["openbao-engines", "controlplane"],
    on_request: true,
    about: "Onboard the databases of the ControlPlane TENANT_NAMESPACE/CONTROLPLANE_NAME",
}, || {
    let id = `${setting("TENANT_NAMESPACE")}/${control_plane::name()}`;
    if !object("ControlPlane.c5c3.io", id).if_served().exists() {
        refuse(`there is no ControlPlane ${id}: apply it first, or set TENANT_NAMESPACE and CONTROLPLANE_NAME`);
    }
    let within = settings::within("POD_TIMEOUT");
    database_tenant::onboard(result("openbao-login"), setting("TENANT_NAMESPACE"), control_plane::name(), within);
});
