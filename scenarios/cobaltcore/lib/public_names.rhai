// The lab's public host names. The overlays write them for loopback, and a lab's `names`, a map of `suffix` and
// `port`, say where they really are.

export const LOOPBACK = "127-0-0-1.nip.io";

// The local end of the port-forward to a lab that has a certificate for each host name.
export const FORWARDED_PORT = 8443;

fn url(names, service, path) {
    `https://${service}.${authority(names)}${path}`
}

// A URL, or manifests, with each host name and public URL moved to `names`.
fn moved(names, value) {
    let text = to_json(#{ value: value }).replaced(`${global::LOOPBACK}:${global::FORWARDED_PORT}`, authority(names));
    parse_json(text.replaced(global::LOOPBACK, names.suffix)).value
}

private fn authority(names) {
    if names.port == 443 { names.suffix } else { `${names.suffix}:${names.port}` }
}
