"""Who may use the server: by address, `Host`, `Origin` and key."""

import hashlib
import hmac
import ipaddress
import os
import re
from dataclasses import dataclass, field
from typing import Self

from sleuth.errors import UsageError

_AUTHORITY = re.compile(r"(\[[0-9a-f:.]+\]|[a-z0-9_.-]+)(?::\d{1,5})?")
_KEY = re.compile(r"[!-~]+")


@dataclass(frozen=True, slots=True)
class Access:
    digests: tuple[bytes, ...] = field(default=(), repr=False)
    hosts: frozenset[str] = frozenset()
    """Names that the server answers to, besides those of loopback."""
    any_host: bool = False
    exposed: bool = False
    """Others can reach it, so it never serves a request that has no key."""

    @classmethod
    def for_address(cls, address: str, *, tenants: bool = False) -> Self:
        """From the environment. Refuses an address that would open the code to a network."""
        keys = _listed("SLEUTH_API_KEYS")
        hosts = frozenset(name.lower() for name in _listed("SLEUTH_ALLOWED_HOSTS"))
        if not all(_KEY.fullmatch(key) for key in keys):
            raise UsageError(
                "A key in SLEUTH_API_KEYS holds a space or a character outside ASCII. "
                "Separate keys with commas."
            )
        exposed = not all(map(is_loopback, (address, *hosts)))
        if exposed and not keys and not tenants:
            raise UsageError(
                "Serving on an address or under a name other than loopback would let others read "
                "your code. Set SLEUTH_API_KEYS to one or more keys, add a tenant, or serve on "
                "127.0.0.1."
            )
        digests = tuple(_digest(key) for key in keys)
        return cls(digests, hosts, any_host=not hosts and not is_loopback(address), exposed=exposed)

    def admits_host(self, header: str) -> bool:
        """A page whose own name is made to resolve to loopback still sends that name."""
        found = _AUTHORITY.fullmatch(header.lower())
        if found is None:
            return False
        return self.any_host or is_loopback(found[1]) or bool({found[0], found[1]} & self.hosts)

    @property
    def needs_key(self) -> bool:
        return self.exposed or bool(self.digests)

    def holds_key(self, key: str) -> bool:
        given = _digest(key)
        # Digests are of one length, and all are compared, so the time taken tells nothing.
        matches = [hmac.compare_digest(given, digest) for digest in self.digests]
        return any(matches)


def bearer_key(authorization: str) -> str:
    scheme, _, key = authorization.strip().partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""


def is_same_origin(origin: str, host: str) -> bool:
    return origin.lower() in (f"http://{host.lower()}", f"https://{host.lower()}")


def is_loopback(name: str) -> bool:
    try:
        return name.lower() == "localhost" or ipaddress.ip_address(name.strip("[]")).is_loopback
    except ValueError:
        return False


def _listed(variable: str) -> list[str]:
    return [item.strip() for item in os.environ.get(variable, "").split(",") if item.strip()]


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
