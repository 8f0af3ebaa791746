"""Keeps keys and URL passwords out of errors and traces."""

import json
import os
import re
from base64 import b64encode
from typing import Any
from urllib.parse import quote, unquote

from pydantic import BaseModel

from sleuth.llm.endpoints import CLAUDE_ON_VERTEX, PROVIDERS, variable
from sleuth.settings import store_passwords

MASK = "[redacted]"
MIN_SECRET_LENGTH = 8
"""Anything shorter is a placeholder such as `none`, and masking it would garble ordinary text."""

_CLOUD_SECRETS = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AZURE_CLIENT_SECRET")
"""The SDKs read these. AWS repeats the session token when it refuses a signature."""
_USER_INFO = re.compile(r"(?:\w+://)?(.*)@", re.DOTALL)


def redact(text: str) -> str:
    """Mask the configured keys and passwords, also where they are quoted or escaped."""
    keys = {variable(name) for provider in PROVIDERS.values() for name in provider.key_variables}
    secrets = keys | set(map(variable, _CLOUD_SECRETS)) | _url_secrets() | store_passwords
    return _mask(text, {secret for secret in secrets if len(secret) >= MIN_SECRET_LENGTH})


def redacted_json(record: BaseModel) -> dict[str, Any]:
    """The record as it may be saved."""
    values: dict[str, Any] = json.loads(redact(json_text(record)))
    return values


def json_text(record: BaseModel) -> str:
    try:
        return record.model_dump_json()
    except ValueError:  # half of a surrogate pair, which only an escape can carry
        return json.dumps(record.model_dump(), default=str)


def redact_reply(text: str) -> str:
    """As `redact`, for a server's complaint, where even a short password must not come back."""
    return redact(_mask(text, _url_secrets()))


def _url_secrets() -> set[str]:
    secrets = set()
    for provider in (*PROVIDERS.values(), CLAUDE_ON_VERTEX):
        if match := _USER_INFO.match(os.environ.get(provider.url_variable, "").strip()):
            user, _, password = match[1].partition(":")
            basic = unquote(f"{user}:{password}").encode(errors="replace")
            secrets |= {password or user, unquote(password or user), b64encode(basic).decode()}
    return secrets - {""}


def _mask(text: str, secrets: set[str]) -> str:
    forms = {
        form
        for secret in secrets
        for form in (secret, json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace"))
    }
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, MASK)
    return text
