// Steps 4 and 5: the issuers and certificates, each after what signs it.

import "../lib/deployment/settings" as settings;
import "render" as render;
import "releases" as releases;

task("certificates", #{
    needs: ["base"],
    about: "cert-manager, the CAs, and the certificates that they sign",
}, || {
    releases::wait_in_base("cert-manager");
    let rendered = render::infrastructure("certificates");
    let issuers = rendered.without("Certificate");
    let certificates = rendered.only("Certificate");

    issue(issuers.filter(|issuer| issuer.has("spec.selfSigned")));
    issue(certificates.filter(|certificate| certificate.at("spec.isCA", false)));
    issue(issuers.filter(|issuer| !issuer.has("spec.selfSigned")));
    issue(certificates.filter(|certificate| !certificate.at("spec.isCA", false)));
});

// The apply itself waits for cert-manager's webhook, which answers some time after its release is Ready.
fn issue(rendered) {
    if !rendered.is_empty() {
        rendered.apply(settings::within("WEBHOOK_TIMEOUT")).wait_ready(settings::within("POD_TIMEOUT"));
    }
}
