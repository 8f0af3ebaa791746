"""Settings: a flag, then a `SLEUTH_*` variable, then `settings.json`, then the default."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qs, unquote, urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)

from sleuth import jsonc
from sleuth.errors import SleuthError, UsageError, did_you_mean
from sleuth.index_settings import DEFAULT_TENANT, IndexSettings
from sleuth.settings_sources import Sources, read_sources
from sleuth.settings_sources import default_home as default_home

_CREDENTIALS = re.compile(r"\s*([\w+]+://)?([^:]*)(?::(.*))?@([^@]*)", re.DOTALL)
_STORE_URL = re.compile(
    r"(?:bolt|neo4j)(?:\+s|\+ssc)?://(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::(\d{1,5}))?(?:/[\w.-]*)?"
)

store_passwords: set[str] = set()
"""Those of all settings made so far, wherever they came from, so that they can be masked."""


def _remember(password: str) -> None:
    """Masking a word such as `postgres` everywhere would garble answers, and so give it away."""
    store_passwords.add(f":{password}@" if re.fullmatch("[a-z]{1,12}", password) else password)


def _check_language(name: str | None) -> str | None:
    """It goes into prompts. Any script will do, with its combining marks."""
    if name and (len(name) > 40 or not name.isprintable() or set(name) & set("<>{}")):
        raise ValueError("write the name of a language, such as French")
    return name or None


def _one_line(limit: int) -> AfterValidator:
    """For text that goes into prompts."""

    def check(text: str | None) -> str | None:
        text = " ".join((text or "").split())
        if len(text) > limit or re.search("[\0-\x1f\x7f-\x9f\ud800-\udfff]", text):
            raise ValueError(f"write at most {limit} characters of plain text")
        return text or None

    return AfterValidator(check)


def _service_url(example: str, *schemes: str) -> AfterValidator:
    def check(url: SecretStr | None) -> SecretStr | None:
        if not url:
            return None
        try:
            parts = urlsplit(text := url.get_secret_value().strip())
            # Unencoded, these characters would move the password into what errors show.
            usable = parts.scheme in schemes and parts.port != 0 and parts.netloc.count("@") < 2
            usable &= text.startswith(f"{parts.scheme}://") and text.isprintable()
            usable &= "@" not in parts.path + parts.query + parts.fragment
        except ValueError:
            usable = False
        if not usable:
            raise ValueError(f"write it like {example}, and percent-encode the password")
        given = [unquote(parts.password or ""), *parse_qs(parts.query).get("password", [])]
        for password in filter(None, given):
            _remember(password)
        return SecretStr(text)

    return AfterValidator(check)


Language = Annotated[str | None, AfterValidator(_check_language)]
TenantName = Annotated[str | None, _one_line(100)]
Tone = Annotated[str | None, _one_line(500)]
StateUrl = Annotated[
    SecretStr | None,
    _service_url("postgresql://user:password@host:5432/database", "postgresql", "postgres"),
]
QueueUrl = Annotated[
    SecretStr | None, _service_url("redis://:password@host:6379/0", "redis", "rediss")
]
Profile = Literal[
    "technical_documentation", "general", "faq_support", "legal_compliance", "reports_analysis"
]


Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class Price(BaseModel):
    """US dollars for a million tokens. Cached tokens cost as much as input unless given."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)


def _parsed(value: object) -> object:
    return jsonc.loads(value) if isinstance(value, str) else value


class Settings(BaseModel, IndexSettings):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        str_strip_whitespace=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )

    home: Path = Field(default_factory=default_home)

    model: str | None = None
    judge_model: str | None = None
    judge_context: Literal["auto", "shared", "separate"] = "auto"
    context_tokens: int | None = Field(None, ge=4_000)
    model_timeout: float = Field(300, gt=0)
    model_silence: float = Field(120, gt=0)
    effort: Effort | None = None
    prices: Annotated[dict[str, Price], BeforeValidator(_parsed)] = {}
    allowed_models: tuple[str, ...] = ()

    max_rounds: int = Field(5, ge=0, le=50)
    max_tokens: int = Field(50_000, ge=8_000)
    use_examples: bool = False

    response_language: Language = None
    profile: Profile = "technical_documentation"
    agents: dict[str, Any] | None = None
    """As the file has it. `chat.config` validates it, so that no other command pays for that."""

    embedding_model: str = Field("Xenova/all-MiniLM-L6-v2", min_length=1)

    sandbox: Literal["auto", "docker", "monty"] = "auto"
    sandbox_image: str = Field("python:3.13-slim", min_length=1)
    sandbox_seconds: float = Field(20, gt=0)
    sandbox_memory_mb: int = Field(256, ge=64)

    lab: bool = False
    lab_image: str | None = None
    lab_memory_mb: int = Field(2_048, ge=128)
    lab_disk_mb: int = Field(2_048, ge=16)

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    readmit: tuple[str, ...] = ()
    max_file_mb: float | None = Field(None, ge=2, le=100)

    store_url: str | None = None
    store_user: str = Field("neo4j", min_length=1)
    store_password: SecretStr | None = None
    state_url: StateUrl = None
    queue_url: QueueUrl = None
    log_format: Literal["text", "json"] | None = None

    tenant: str = Field(DEFAULT_TENANT, min_length=1, max_length=200)
    tenant_name: TenantName = None
    tone: Tone = None

    @model_validator(mode="before")
    @classmethod
    def _move_credentials(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Out of the URL, which is then safe to show."""
        url = values.get("store_url")
        if not isinstance(url, str) or not (found := _CREDENTIALS.fullmatch(url)):
            return values
        scheme, user, password, place = found.groups("")
        given = {"store_user": unquote(user), "store_password": unquote(password)}
        return values | {k: v for k, v in given.items() if v} | {"store_url": scheme + place}

    @field_validator("store_url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        found = _STORE_URL.fullmatch(url or "")
        if url and (not found or int(found[1] or 0) > 65_535):
            raise ValueError("write it like bolt://host:7687 or neo4j+s://host/database")
        return url or None

    @field_validator("store_password")
    @classmethod
    def _remember_password(cls, password: SecretStr | None) -> SecretStr | None:
        if password:
            _remember(password.get_secret_value())
        return password

    def __hash__(self) -> int:
        """A worker keeps its open repositories by their settings, some of which are dicts."""
        return hash((self.home, self.tenant))

    def in_full(self) -> Self:
        return self

    @property
    def embeds(self) -> bool:
        return self.embedding_model.lower() != "none"


def load_settings(**flags: object) -> Settings:
    """Merge every source of settings. A flag that is None was not given."""
    return validate_settings(read_sources(flags))


def validate_settings(sources: Sources) -> Settings:
    known = Settings.model_fields.keys() - {"agents"}
    variables = {name: value for name, value in sources.variables.items() if name in known}
    try:
        return Settings.model_validate(
            {**sources.file, **variables, **sources.flags, "home": sources.home}
        )
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            cause = "is unknown." + (did_you_mean(name, Settings.model_fields) or " Remove it.")
        else:
            cause = f"is wrong: {problem['msg'].removeprefix('Value error, ')}."
        if name in sources.flags:
            raise UsageError(f"The option {name!r} {cause}") from None
        origin = f"from SLEUTH_{name.upper()}" if name in variables else f"in {sources.path}"
        raise SleuthError(f"The setting {name!r} {origin} {cause}") from None
