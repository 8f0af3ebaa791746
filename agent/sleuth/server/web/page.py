"""The page and its files. They hold no data, so they need no key."""

import hashlib
from functools import cache
from importlib.resources import files
from pathlib import PurePath
from typing import get_args

from fastapi import APIRouter, HTTPException, Response
from jinja2 import Environment, PackageLoader, StrictUndefined

from sleuth.chat.agents import PROFILES, Agents
from sleuth.chat.prompts import PromptName
from sleuth.errors import MAX_QUESTION_CHARS
from sleuth.query.attachments import MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS
from sleuth.research.events import Intent

router = APIRouter(include_in_schema=False)

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types rendered"
)
_HEADERS = {"Content-Security-Policy": _POLICY, "Referrer-Policy": "same-origin"}
# Not from `mimetypes`: on Windows that may call a module text/plain, and no browser would run it.
_TYPES = {
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}


@router.get("/")
async def page() -> Response:
    return Response(_html(), media_type="text/html", headers=_HEADERS)


@router.get("/static/{name}")
async def static(name: str) -> Response:
    if name not in _static():
        raise HTTPException(404)
    return Response(_static()[name], media_type=_TYPES[PurePath(name).suffix], headers=_HEADERS)


@router.get("/static/{digest}/{name}")
async def lasting_static(digest: str, name: str) -> Response:
    """A browser may keep these for good, since any change to one moves them all."""
    response = await static(name)
    if digest == _digest():
        response.headers["Cache-Control"] = "max-age=31536000, immutable"
    return response


@cache
def _digest() -> str:
    return hashlib.sha256(repr(sorted(_static().items())).encode()).hexdigest()[:12]


@cache
def _html() -> str:
    templates = Environment(
        loader=PackageLoader("sleuth.server.web"), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("page.html.j2").render(
        static=f"static/{_digest()}",
        max_question=MAX_QUESTION_CHARS,
        max_attachments=MAX_ATTACHMENTS,
        max_attached_bytes=MAX_ATTACHMENT_BYTES,
        profiles=PROFILES,
        intents=get_args(Intent),
        strategies=get_args(Agents.model_fields["memory_strategy"].annotation),
        prompts=get_args(PromptName),
    )


@cache
def _static() -> dict[str, bytes]:
    """A request only ever picks from this table, so no name reaches the file system."""
    found = (files("sleuth.server.web") / "static").iterdir()
    return {each.name: each.read_bytes() for each in found if PurePath(each.name).suffix in _TYPES}
