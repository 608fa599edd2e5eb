"""cert-manager: self-signed and CA issuers, and the real certificates they sign."""

from . import pki
from .objects import (
    Obj,
    condition,
    generation,
    is_true,
    name,
    namespace,
    secret,
    secret_values,
)
from .world import Controller, World

OPERATOR = "cert-manager"


def authority(world: World, issuer: Obj) -> dict[str, str]:
    space = namespace(issuer) or "cert-manager"
    return secret_values(
        world.find("Secret", space, issuer["spec"]["ca"]["secretName"])
    )


def reconcile_issuer(world: World, issuer: Obj) -> None:
    if "selfSigned" in issuer["spec"]:
        verdict = (True, "IsReady", "")
    elif "ca" not in issuer["spec"]:
        verdict = (
            False,
            "ErrInitIssuer",
            "only selfSigned and ca issuers work offline",
        )
    elif authority(world, issuer):
        verdict = (True, "KeyPairVerified", "Signing CA verified")
    else:
        verdict = (False, "ErrGetKeyPair", "the issuer's Secret was not found")
    world.status(issuer, conditions=[condition("Ready", *verdict, generation(issuer))])


def reconcile_certificate(world: World, certificate: Obj) -> None:
    spec, space, seen = (
        certificate["spec"],
        namespace(certificate),
        generation(certificate),
    )
    memo = world.memo(certificate)
    if memo.get("issued") != seen or not world.find(
        "Secret", space, spec["secretName"]
    ):
        kind = spec["issuerRef"].get("kind", "Issuer")
        scope = space if kind == "Issuer" else ""
        issuer = world.find(kind, scope, spec["issuerRef"]["name"])
        if (
            not issuer
            or not is_true(issuer)
            or ("ca" in issuer["spec"] and not authority(world, issuer))
        ):
            why = "Issuing certificate as Secret does not exist"
            pending = [
                condition("Ready", False, "DoesNotExist", why, seen),
                condition("Issuing", True, "DoesNotExist", why, seen),
            ]
            world.status(certificate, conditions=pending)
            return
        values = pki.issue(
            spec, authority(world, issuer) if "ca" in issuer["spec"] else None
        )
        meta = {"annotations": {"cert-manager.io/certificate-name": name(certificate)}}
        issued = secret(f"{space}/{spec['secretName']}", values, meta)
        world.apply(issued | {"type": "kubernetes.io/tls"})
        memo["issued"] = seen
    message = "Certificate is up to date and has not expired"
    ready = condition("Ready", True, "Ready", message, seen)
    world.status(certificate, conditions=[ready], revision=seen)


CONTROLLERS = [
    Controller("ClusterIssuer", OPERATOR, reconcile_issuer),
    Controller("Issuer", OPERATOR, reconcile_issuer),
    Controller("Certificate", OPERATOR, reconcile_certificate),
]
