"""An answer's Markdown as sanitised HTML, with its citations as buttons."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from html import escape
from typing import NamedTuple

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.utils import OptionsDict

from sleuth.judge.markdown import CODE_SPAN
from sleuth.judge.numbering import kept_words, listed_references
from sleuth.judge.statements import GENERAL
from sleuth.judge.verdict import Citation
from sleuth.server.web import highlight
from sleuth.server.web.effort import Effort, TooCostly

FLAGS = ("unsupported", "contradicted", "unverified citation", "not researched")
_FLAG = re.compile(rf"\*\*\(⚠ ({'|'.join(FLAGS)})\)\*\*")
_SLOT = re.compile("\ufdd0[0-9]+\ufdd1")
"""Stands for a citation or a flag while Markdown is parsed. These two are not characters."""
_TAGS = "a blockquote br button code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong ul"
_TABLE_TAGS = "table tbody td th thead tr"
_CLEANER = nh3.Cleaner(
    tags=set(f"{_TAGS} {_TABLE_TAGS}".split()),
    attributes={
        "a": {"href"},
        "button": {"class", "data-cite"},
        "ol": {"start"},
        "span": {"class", "data-flag"},
    },
    set_tag_attribute_values={"a": {"target": "_blank"}, "button": {"type": "button"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
)


class _Slot(NamedTuple):
    start: int
    end: int
    html: str


def render(text: str, citations: Sequence[Citation] = ()) -> str:
    """A text that takes too long to format is shown as it was written."""
    try:
        return _render(text, citations, Effort())
    except TooCostly:
        return f"<pre>{escape(text)}</pre>"


def _render(text: str, citations: Sequence[Citation], effort: Effort) -> str:
    text = re.sub("[\ufdd0\ufdd1]", "\ufffd", text)
    written: dict[str, str] = {}
    shown: dict[str, str] = {}
    parts, at = [], 0
    for start, end, html in sorted(slot for slot in _slots(text, citations) if not effort.check()):
        if start >= at:
            slot = f"\ufdd0{start}\ufdd1"
            written[slot], shown[slot] = text[start:end], html
            parts += [text[at:start], slot]
            at = end
    tokens = _PARSER.parse("".join(parts) + text[at:], {"effort": effort})
    for token in tokens:
        _fill(token, written, shown)
    options = OptionsDict({**_PARSER.options, "highlight": partial(_highlighted, effort)})  # type: ignore[typeddict-item]
    return _CLEANER.clean(_PARSER.renderer.render(tokens, options, {}))


def _fill(token: Token, written: dict[str, str], shown: dict[str, str]) -> None:
    """In prose a slot gets its HTML. Anywhere else, as in code, it gets back what was written."""
    for child in token.children or ():
        _fill(child, written, shown)
    if token.type == "text":
        token.type = "html_inline"
        token.content = _SLOT.sub(lambda slot: shown.get(slot[0], ""), escape(token.content))
        return
    token.content = _SLOT.sub(lambda slot: written.get(slot[0], ""), token.content)
    if token.type == "image":  # loading it would tell its host what the model put in the URL
        token.type, token.content = "text", f"{token.content} ({token.attrs['src']})".strip()


def _slots(text: str, citations: Sequence[Citation]) -> Iterator[_Slot]:
    for mark in listed_references(text, citations):
        words = CODE_SPAN.sub(r"<code>\2</code>", escape(kept_words(text, mark)))
        chips = " ".join(_chip(cited, citations) for cited in mark.citations)
        yield _Slot(mark.start, mark.end, words + chips)
    for label in GENERAL.finditer(text):
        yield _Slot(
            *label.span(), '<span class="flag" data-flag="general">general knowledge</span>'
        )
    for flag in _FLAG.finditer(text):
        name = flag[1].replace(" ", "_")
        yield _Slot(*flag.span(), f'<span class="flag" data-flag="{name}">⚠ {flag[1]}</span>')


def _chip(written: Citation, citations: Sequence[Citation]) -> str:
    for index, known in enumerate(citations):
        if known.label == written.label:
            kind = "cite" if known.verified else "cite unverified"
            return f'<button class="{kind}" data-cite="{index}">{escape(known.label)}</button>'
    return f'<span class="cite pending">{escape(written.label)}</span>'


def _highlighted(effort: Effort, code: str, language: str, _: str) -> str:
    return "\n".join(highlight.lines(code.removesuffix("\n"), language, effort=effort))


_PARSER = MarkdownIt("js-default", {"html": False})
_PARSER.block.ruler.before("table", "effort", lambda state, *_: state.env["effort"].check())
_PARSER.inline.ruler.before("text", "effort", lambda state, _: state.env["effort"].check())
