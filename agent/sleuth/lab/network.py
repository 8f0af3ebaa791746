"""The proxy, index and certificate settings that a set-up is given. It is given no keys."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_ADDRESSES = (
    *_PROXIES,
    *(name.lower() for name in _PROXIES),
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST", "UV_DEFAULT_INDEX"),
    *("UV_INDEX_URL", "NPM_CONFIG_REGISTRY", "npm_config_registry"),
    *("GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE"),
)
_CERTIFICATES = (
    *("SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
)
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")


@dataclass(frozen=True, slots=True)
class NetworkSettings:
    environment: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def network_settings() -> NetworkSettings:
    found = NetworkSettings()
    for name in _ADDRESSES:
        if value := os.environ.get(name, "").strip():
            bare = found.environment[name] = re.sub(r"[^\s,|]+", _without_credentials, value)
            if bare != value:
                found.notes.append(f"{name} is passed on without its credentials.")
    for name in _CERTIFICATES:
        if not (path := os.environ.get(name)):
            continue
        try:
            # A bundle may hold a client's private key as well.
            certificates = _CERTIFICATE.findall(Path(path).read_bytes())
        except OSError as error:
            found.notes.append(f"{name} is not passed on: {error.strerror}.")
            continue
        place = found.environment[name] = f"/tmp/certificates/{name}.pem"
        found.files[place] = b"\n".join([*certificates, b""])
    return found


def _without_credentials(address: re.Match[str]) -> str:
    return re.sub(r"^(\w+://)?.*@", r"\1", address[0]).partition("?")[0]
