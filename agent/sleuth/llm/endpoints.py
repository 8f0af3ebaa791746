"""The table of providers, and where the environment says that each one is."""

import ipaddress
import os
import re
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from sleuth.llm.protocol import ModelError

OLLAMA_PORT = 11434


@dataclass(frozen=True, slots=True)
class Provider:
    name: str
    """Also the module of this package that holds its `open_backend`."""
    key_variables: tuple[str, ...]
    url_variable: str
    default_url: str
    default_model: str | None
    self_hosted: bool = False
    """Whether a URL alone, with no key, sets it up."""
    sign_in: str = ""
    """For a cloud platform, what stands in for a key. It is used only when it is named."""


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            "anthropic",
            ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
            "ANTHROPIC_BASE_URL",
            "https://api.anthropic.com",
            "claude-sonnet-5-6",
        ),
        Provider(
            "gemini",
            ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
            "GOOGLE_GEMINI_BASE_URL",
            "https://generativelanguage.googleapis.com",
            "gemini-3.8-flash",
        ),
        Provider(
            "openai",
            ("OPENAI_API_KEY",),
            "OPENAI_BASE_URL",
            "https://api.openai.com/v1",
            "gpt-6.1-terra",
            self_hosted=True,
        ),
        Provider(
            "ollama", (), "OLLAMA_HOST", f"http://127.0.0.1:{OLLAMA_PORT}", None, self_hosted=True
        ),
        Provider(
            "bedrock",
            ("AWS_BEARER_TOKEN_BEDROCK",),
            "ANTHROPIC_BEDROCK_BASE_URL",
            "https://bedrock-runtime.us-east-1.amazonaws.com",
            None,
            sign_in="your AWS credentials (AWS_PROFILE, `aws sso login`)",
        ),
        Provider(
            "vertex",
            (),
            "GOOGLE_VERTEX_BASE_URL",
            "https://aiplatform.googleapis.com",
            None,
            sign_in="your Google credentials (GOOGLE_APPLICATION_CREDENTIALS, "
            "`gcloud auth application-default login`)",
        ),
        Provider(
            "azure",
            ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
            "AZURE_OPENAI_ENDPOINT",
            "https://RESOURCE.openai.azure.com",
            None,
            sign_in="your Azure credentials (AZURE_OPENAI_API_KEY, `az login`)",
        ),
    )
}
CLAUDE_ON_VERTEX = replace(PROVIDERS["vertex"], url_variable="ANTHROPIC_VERTEX_BASE_URL")


@dataclass(frozen=True, slots=True)
class Endpoint:
    provider: Provider
    url: str = field(repr=False)
    key: str = field(repr=False)
    key_variable: str = ""
    """The one that gave the key."""

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def shown_url(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def is_default(self) -> bool:
        return self.host == urlsplit(self.provider.default_url).hostname

    @property
    def is_local(self) -> bool:
        """Whether the server is on this machine or a private network."""
        try:
            return not ipaddress.ip_address(self.host).is_global
        except ValueError:
            private = (".localhost", ".local", ".internal", ".lan")
            return "." not in self.host or self.host.endswith(private)


def variable(name: str) -> str:
    """A variable's value, without the spaces and quotes that pasting and `.env` files leave."""
    return os.environ.get(name, "").strip().strip("\"'").strip()


def is_at_its_vendor(model: str) -> bool:
    """Whether `provider:name` is reached at the vendor's address, and not at one of the user's."""
    provider = PROVIDERS.get(model.partition(":")[0])
    if provider is None or provider.name == "ollama":
        return False
    ways = (provider, CLAUDE_ON_VERTEX) if provider.name == "vertex" else (provider,)
    return not any(variable(way.url_variable) for way in ways)


def first_set_up() -> Provider | None:
    """A provider's second variable counts last: GOOGLE_API_KEY may be meant for Google Maps."""
    providers = [provider for provider in PROVIDERS.values() if not provider.sign_in]
    signs = [
        (provider, name)
        for provider in providers
        for name in provider.key_variables[:1]
        + ((provider.url_variable,) if provider.self_hosted else ())
    ]
    signs += [(provider, name) for provider in providers for name in provider.key_variables[1:]]
    return next((provider for provider, name in signs if variable(name)), None)


def find_endpoint(provider: Provider) -> Endpoint:
    source = next(filter(variable, provider.key_variables), "")
    key = variable(source) if source else ""
    endpoint = Endpoint(provider, _read_url(provider), key, source)
    if not re.fullmatch(r"[!-~]*", key):
        raise ModelError(
            f"{source} holds a space, a line break or a character that no "
            "key has. Copy the key again."
        )
    if provider.name == "azure" and endpoint.is_default:
        raise ModelError(f"Set {provider.url_variable}, as in {provider.default_url}.")
    own_server = provider.self_hosted and not endpoint.is_default
    if provider.key_variables and not (key or own_server or provider.sign_in):
        local = f", or {provider.url_variable} to your own server" if provider.self_hosted else ""
        raise ModelError(
            f"There is no key for {provider.name}. Set {provider.key_variables[0]}{local}."
        )
    return endpoint


def _read_url(provider: Provider) -> str:
    url = variable(provider.url_variable) or provider.default_url
    try:
        if provider.name == "ollama":
            url = _ollama_url(url)
        parts = urlsplit(url)
        if (
            parts.scheme in ("http", "https")
            and _is_address(parts.netloc.rpartition("@")[2])
            and parts.port != 0
            and "@" not in parts.path
            and url.isprintable()
            and not re.search(r"[\s?#]", url)
        ):
            return url.rstrip("/").removesuffix("/chat/completions")
    except ValueError:
        pass
    # The value is left out: in a URL that does not parse, nobody can tell where the password is.
    raise ModelError(
        f"{provider.url_variable} is not a usable URL. Write it like {provider.default_url}, "
        "with no query and with any password percent-encoded."
    )


def _is_address(text: str) -> bool:
    """Whether `text` is a host with an optional port. Raises ValueError for a wrong IP address."""
    host = re.sub(r":\d+$", "", text)
    if bracketed := re.fullmatch(r"\[([\da-fA-F:.]+)\]", host):
        return bool(ipaddress.IPv6Address(bracketed[1]))
    if re.fullmatch(r"[\d.]+", host):
        return bool(ipaddress.IPv4Address(host))
    return bool(re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?", host, re.ASCII))


def _ollama_url(text: str) -> str:
    """Read OLLAMA_HOST as Ollama does: scheme, host and port are each optional."""
    if "://" not in text:
        if text.isdecimal():
            text = f":{text}"
        elif text.count(":") > 1 and re.fullmatch(r"[\da-fA-F:]+", text):
            text = f"[{text}]"
        address, slash, path = text.partition("/")
        port = "" if re.search(r":\d+$", address) else f":{OLLAMA_PORT}"
        text = f"http://{address}{port}{slash}{path}"
    # The same variable tells the server where to listen, and "everywhere" cannot be dialled.
    text = re.sub(r"(?<=://)(0\.0\.0\.0(?=[:/]|$)|(?=:\d+(/|$)))", "127.0.0.1", text, count=1)
    return re.sub(r"(?<!/)/(v1|api)$", "", text.replace("://[::]", "://[::1]").rstrip("/"))
