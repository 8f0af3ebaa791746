"""FastAPI."""

from sleuth.index.frameworks.python import METHODS
from sleuth.index.linking import shapes as s

_ROUTER = "fastapi.*{FastAPI,APIRouter}"
_PATH, _PREFIX = s.Arg(0, "path"), s.Arg(keywords="prefix")
_GUARDS, _METHODS = s.Arg(keywords="dependencies"), s.Arg(keywords="methods")
_DEPENDS = "fastapi{,.params}.{Depends,Security}"

RULES = (
    s.Router("fastapi.app", "fastapi.FastAPI", guards=_GUARDS),
    s.Router("fastapi.router", "fastapi{,.routing}.APIRouter", _PREFIX, "part", _GUARDS),
    s.Mount(
        "fastapi.router", f"{_ROUTER}.include_router", s.Arg(0, "router"), _PREFIX, guards=_GUARDS
    ),
    s.Mount("fastapi.mount", f"{_ROUTER}.mount", s.Arg(1, "app"), _PATH),
    s.Route("fastapi.route", f"{_ROUTER}.{METHODS}", _PATH, guards=_GUARDS),
    s.Route("fastapi.route", f"{_ROUTER}.api_route", _PATH, "decorated", _METHODS, "GET", _GUARDS),
    s.Route("fastapi.route", f"{_ROUTER}.websocket", _PATH, default="WEBSOCKET", guards=_GUARDS),
    s.Route(
        "fastapi.route",
        f"{_ROUTER}.add_api_route",
        _PATH,
        s.Arg(1, "endpoint"),
        _METHODS,
        "GET",
        _GUARDS,
    ),
    s.Runs("fastapi.depends", _DEPENDS, s.Arg(0, "dependency")),
    s.Gives("fastapi.depends", _DEPENDS, s.Arg(0, "dependency"), "result"),
    s.Runs("fastapi.background", "{fastapi,starlette}.*BackgroundTasks.add_task", s.FIRST),
    s.Request(
        "fastapi.client", f"{{fastapi,starlette}}.testclient.TestClient.{METHODS}", s.Arg(0, "url")
    ),
)
