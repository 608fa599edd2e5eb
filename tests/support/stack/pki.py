"""Makes keys and certificates with openssl, in the formats that cert-manager writes."""

import functools
import ssl
import subprocess
import tempfile
from pathlib import Path

from .objects import Obj, dig, seconds

KEY_USAGES = {
    "digital signature": "digitalSignature",
    "key encipherment": "keyEncipherment",
}
EXTENDED_USAGES = {"server auth": "serverAuth", "client auth": "clientAuth"}


def openssl(*arguments: str, folder: str | None = None) -> str:
    command = ["openssl", *arguments]
    return subprocess.run(
        command, cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def rsa_key() -> str:
    return openssl("genrsa", "-traditional", "2048")


# RSA keys are slow to make, so all RSA leaves share one.
leaf_rsa_key = functools.cache(rsa_key)


def private_key(spec: Obj) -> str:
    if dig(spec, "privateKey.algorithm") == "ECDSA":
        return openssl("ecparam", "-name", "prime256v1", "-genkey", "-noout")
    return rsa_key() if spec.get("isCA") else leaf_rsa_key()


def extensions(spec: Obj) -> list[str]:
    usages = spec.get("usages", KEY_USAGES)
    names = [f"DNS:{host}" for host in spec.get("dnsNames", [])]
    names += [f"IP:{address}" for address in spec.get("ipAddresses", [])]
    signs = ["keyCertSign"] if spec.get("isCA") else []
    fields = {
        "basicConstraints=critical,": ["CA:TRUE" if signs else "CA:FALSE"],
        "keyUsage=critical,": [KEY_USAGES[u] for u in usages if u in KEY_USAGES]
        + signs,
        "extendedKeyUsage=": [
            EXTENDED_USAGES[u] for u in usages if u in EXTENDED_USAGES
        ],
        "subjectAltName=" + ("" if spec.get("commonName") else "critical,"): names,
    }
    return [field + ",".join(values) for field, values in fields.items() if values]


def issue(spec: Obj, authority: dict[str, str] | None) -> dict[str, str]:
    """Turns a Certificate's spec into its Secret's values; self-signed without a CA."""
    key = private_key(spec)
    subject = f"/CN={spec['commonName']}" if spec.get("commonName") else "/"
    days = max(1, int(seconds(spec.get("duration", "2160h")) // 86400))
    arguments = [
        "req",
        "-x509",
        "-config",
        "/dev/null",
        "-key",
        "key",
        "-subj",
        subject,
    ]
    arguments += ["-days", str(days)]
    for extension in extensions(spec):
        arguments += ["-addext", extension]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "key").write_text(key)
        if authority:
            Path(folder, "ca").write_text(authority["tls.crt"] + authority["tls.key"])
            arguments += ["-CA", "ca", "-CAkey", "ca"]
        certificate = openssl(*arguments, folder=folder)
    root = authority.get("ca.crt", authority["tls.crt"]) if authority else certificate
    return {"tls.crt": certificate, "tls.key": key, "ca.crt": root}


def present(context: ssl.SSLContext, certificate: str, key: str) -> ssl.SSLContext:
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(f"{certificate}\n{key}")
        file.flush()
        context.load_cert_chain(file.name)
    return context


@functools.cache
def loopback_identity() -> tuple[ssl.SSLContext, str]:
    """A server context for 127.0.0.1, and the CA that a client needs for it."""
    ecdsa = {"privateKey": {"algorithm": "ECDSA"}}
    authority = issue({"commonName": "stand-in-ca", "isCA": True, **ecdsa}, None)
    leaf = issue(
        {"commonName": "stand-in", "ipAddresses": ["127.0.0.1"], **ecdsa}, authority
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    return present(context, leaf["tls.crt"], leaf["tls.key"]), leaf["ca.crt"]
