"""What ESO's login to OpenBao would decide, worked out from the real roles and policies."""

import re
import ssl
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from . import openbao, pki
from .objects import Obj, dig, is_true, name, namespace, secret_values
from .vault import VaultError
from .world import World

RULE = re.compile(r'path\s+"([^"]+)"\s*\{[^}]*?capabilities\s*=\s*\[([^\]]*)\]')


def matches(pattern: str, path: str) -> bool:
    expression = re.escape(pattern.removesuffix("*")).replace(r"\+", "[^/]+")
    return bool(
        re.fullmatch(expression + (".*" if pattern.endswith("*") else ""), path)
    )


def priority(pattern: str) -> tuple[float, bool, int, int]:
    """Of the rules that match, only the most specific one counts."""
    wildcard = re.search(r"[+*]", pattern)
    first = wildcard.start() if wildcard else float("inf")
    return first, not pattern.endswith("*"), -pattern.count("+"), len(pattern)


class Login:
    """Raises VaultError where the real login fails."""

    def __init__(self, world: World, store: Obj) -> None:
        self.world, self.store = world, store
        self.provider = dig(store, "spec.provider.vault")
        if not dig(self.provider, "auth.kubernetes"):
            raise VaultError(
                "only the vault provider with Kubernetes auth works offline"
            )
        server_name = urlsplit(self.provider["server"]).hostname or ""
        self.session = openbao.session(world, self._tls(), server_name)
        self.rules: dict[str, set[str]] = {}
        self._read_grants(self.provider["auth"]["kubernetes"])

    def _namespace(self, ref: Obj) -> str:
        return namespace(self.store) or str(ref.get("namespace", ""))

    def _value(self, field: str, default_key: str) -> str:
        ref = dig(self.provider, field)
        if not ref:
            raise VaultError(
                f"tls: certificate required, and the store sets no {field}"
            )
        found = self.world.fetch("Secret", self._namespace(ref), ref["name"])
        if value := secret_values(found).get(ref.get("key", default_key)):
            return value
        raise VaultError(f'cannot get Kubernetes secret "{ref["name"]}"')

    def _tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cadata=self._value("caProvider", "ca.crt"))
        certificate = self._value("tls.certSecretRef", "tls.crt")
        return pki.present(
            context, certificate, self._value("tls.keySecretRef", "tls.key")
        )

    def _read_grants(self, auth: Obj) -> None:
        mount, account = auth["mountPath"], auth["serviceAccountRef"]
        space = self._namespace(account)
        if not self.world.fetch("ServiceAccount", space, account["name"]):
            raise VaultError(f'serviceaccounts "{account["name"]}" not found')
        mounted = (self.session.call("sys/auth") or {}).get(f"{mount}/")
        if not mounted or not self.session.call(f"auth/{mount}/config"):
            raise VaultError(
                f"Code: 403. permission denied: auth/{mount} is not configured"
            )
        role = self.session.call(f"auth/{mount}/role/{auth['role']}")
        if not role:
            raise VaultError(f'Code: 400. invalid role name "{auth["role"]}"')
        for field, value in (("names", account["name"]), ("namespaces", space)):
            if not any(
                fnmatchcase(value, p) for p in role[f"bound_service_account_{field}"]
            ):
                raise VaultError(
                    f"Code: 403. {value} is not among the role's bound {field}"
                )
        alias = f"identity.entity.aliases.{mounted['accessor']}.metadata"
        for title in role["token_policies"]:
            policy = self.session.call(f"sys/policies/acl/{title}")
            if not policy:
                raise VaultError(f"Code: 403. the role's policy {title} does not exist")
            text = re.sub(r"(?m)^\s*(#|//).*$", "", policy["policy"])
            text = text.replace(f"{{{{{alias}.service_account_namespace}}}}", space)
            for pattern, granted in RULE.findall(text):
                self.rules.setdefault(pattern, set()).update(
                    re.findall(r"\w+", granted)
                )

    def _allowed(self, section: str, key: str, capability: str) -> str:
        path = f"{self.provider['path']}/{section}/{key}"
        patterns = [pattern for pattern in self.rules if matches(pattern, path)]
        granted = self.rules[max(patterns, key=priority)] if patterns else set()
        if capability not in granted or "deny" in granted:
            raise VaultError(f"Code: 403. permission denied: {capability} on {path}")
        return path

    def read(self, key: str) -> Obj | None:
        values: Obj | None = dig(
            self.session.call(self._allowed("data", key, "read")), "data"
        )
        return values

    def push(self, key: str, values: Obj) -> None:
        """ESO writes only where nothing is, or where its own marker is."""
        marker = {"managed-by": "external-secrets"}
        before = self.read(key)
        if before is None:
            self.session.call(
                self._allowed("metadata", key, "create"), {"custom_metadata": marker}
            )
        else:
            metadata = self.session.call(self._allowed("metadata", key, "read"))
            if not marker.items() <= dig(metadata, "custom_metadata", {}).items():
                raise VaultError("secret not managed by external-secrets")
        after = (before or {}) | values
        if after != before:
            self.session.call(self._allowed("data", key, "update"), {"data": after})


def login_for(world: World, user: Obj, ref: Obj) -> Login:
    """Logs in through the store that an ExternalSecret or a PushSecret names."""
    kind = ref.get("kind", "SecretStore")
    store = world.find(
        kind, namespace(user) if kind == "SecretStore" else "", ref["name"]
    )
    if not store or not is_true(store):
        raise VaultError(f'{kind} "{ref["name"]}" is not ready')
    limits = dig(store, "spec.conditions", [])
    if limits and not any(namespace(user) in c.get("namespaces", []) for c in limits):
        raise VaultError(
            f'using cluster store "{name(store)}" is not allowed from this namespace'
        )
    return Login(world, store)
