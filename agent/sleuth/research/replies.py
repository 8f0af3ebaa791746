"""Reads a model's reply. `<code>` and `<answer>` are found by scanning, and are kept raw."""

import ast
import html
import re
import textwrap
import warnings
from dataclasses import dataclass, field
from typing import Literal, get_args

from lxml import etree
from pydantic import BaseModel

from sleuth.llm.text import without_thinking
from sleuth.research.approach import AskBack

MAX_PARTS = 20

Quality = Literal["excellent", "good", "insufficient", "irrelevant"]
NextAction = Literal["search", "expand", "refine", "complete"]

_OPENING = re.compile(
    r"<(analysis|parts|code|answer|edit|ask|think|thinking|results)(?:\s[^<>\n]*)?>"
    r"|^[ \t]*```(?:python3?|py)?[ \t]*\n",
    re.MULTILINE | re.IGNORECASE,
)
_BODY_AFTER_ANALYSIS = re.compile(r"<(?:code|answer|edit|ask)>", re.IGNORECASE)
_EDIT = re.compile(r"<old>(.*?)</old>\s*<new>(.*?)</new>", re.DOTALL)
_CODE_END = re.compile(r"</code\s*>", re.IGNORECASE)
_FENCE_END = re.compile(r"^[ \t]*```", re.MULTILINE)
_WRAPPED = re.compile(r"\s*(?:```\w*[ \t]*\n(.*?)\s*```|<!\[CDATA\[(.*)\]\]>)\s*", re.DOTALL)
_ENTITY = re.compile(r"&(lt|gt|amp|quot);")
_USES_API = re.compile(r"\brag\.|\bshow\(|\bprint\(")
_CITES = re.compile(r"\[(?:q\d+|[^\]\n]+:\d+(?:-\d+)?)\]")


class Analysis(BaseModel):
    quality: Quality | None = None
    findings: list[str] = []
    next_action: NextAction | None = None
    reasoning: str = ""
    """The model's note on its next step."""
    next_query: str = ""


@dataclass(slots=True)
class Parsed:
    kept: str
    """The reply as it enters the transcript: no thinking, and nothing after its program."""
    analysis: Analysis | None = None
    code: str | None = None
    answer: str | None = None
    edits: list[tuple[str, str]] = field(default_factory=list)
    """In a repair, parts of the answer with the text that replaces each."""
    ask: AskBack | None = None
    parts: list[str] = field(default_factory=list)
    """The model's own list of what the question asks."""
    prose: str = ""
    """What stands outside every tag."""
    cut: bool = False
    """The token limit fell inside the program or the answer."""

    @property
    def complete(self) -> bool:
        return self.analysis is not None and self.analysis.next_action == "complete"

    def edited(self, answer: str) -> str | None:
        """None unless each edit names exactly one place."""
        for old, new in self.edits:
            if answer.count(old.strip()) != 1:
                return None
            answer = answer.replace(old.strip(), new.strip())
        return answer.strip() or None


def parse_reply(reply: str, *, cut: bool = False) -> Parsed:
    """The first program or answer counts. `cut` says that the reply may end early."""
    text = without_thinking(reply).replace("\r\n", "\n")
    parsed, at = Parsed(text.strip()), 0
    while match := _OPENING.search(text, at):
        parsed.prose += text[at : match.start()]
        tag, rest = (match[1] or "fence").lower(), text[match.end() :]
        if tag == "answer":
            parsed.answer, closed = _answer(rest)
            parsed.cut = cut and not closed
            return parsed
        if tag == "edit" and not cut and "<answer>" not in rest and (edits := _EDIT.findall(rest)):
            parsed.edits = edits
            return parsed
        if tag == "ask" and not cut:
            parsed.ask = _ask(rest.partition("</ask>")[0])
            return parsed
        if tag in ("code", "fence"):
            length = _take_code(parsed, tag, text[: match.end()], rest, cut)
            if parsed.code is not None or parsed.cut:
                return parsed
            parsed.prose += match[0] + rest[:length]
        else:
            length = _element_length(tag, rest)
            if tag in ("analysis", "parts"):
                parsed.parts = parsed.parts or _parts(rest[:length])
            if tag == "analysis":
                parsed.analysis = _analysis(rest[:length].partition("</analysis>")[0])
        at = match.end() + length
    parsed.prose = (parsed.prose + text[at:]).strip()
    return parsed


def _element_length(tag: str, rest: str) -> int:
    if (end := rest.lower().find(f"</{tag}>")) >= 0:
        return end + len(tag) + 3
    following = _BODY_AFTER_ANALYSIS.search(rest) if tag in ("analysis", "parts") else None
    return following.start() if following else len(rest)


def _parts(inner: str) -> list[str]:
    parts = (part.partition("</part")[0] for part in re.split("(?i)<part>", inner)[1:])
    return [" ".join(part.split())[:200] for part in parts if part.strip()][:MAX_PARTS]


def _answer(rest: str) -> tuple[str | None, bool]:
    body, closed, _ = rest.rpartition("</answer>")
    return (body if closed else _without_stump(rest, "</answer>")).strip() or None, bool(closed)


def _ask(inner: str) -> AskBack:
    """The caller decides whether it has enough options to be worth asking."""
    question, *options = (
        " ".join(re.sub(r"</?(?:question|option)>", "", part).split())[:500]
        for part in inner.split("<option>")
    )
    return AskBack(question=question, options=[re.sub(r"^\d[.)] ", "", o) for o in options if o])


def _without_stump(text: str, tag: str) -> str:
    """Drop the start of a closing tag from the end."""
    text = text.rstrip()
    stumps = (tag[:length] for length in range(len(tag), 0, -1))
    return text.removesuffix(next((stump for stump in stumps if text.endswith(stump)), ""))


def _take_code(parsed: Parsed, tag: str, before: str, rest: str, cut: bool) -> int:
    """Set the program if this is one, and return how much of `rest` it spans."""
    if tag == "fence" and _OPENING.match(rest.lstrip()):
        return 0  # a fence around the tags
    ends = list((_CODE_END if tag == "code" else _FENCE_END).finditer(rest))[:20]
    options = [(_cleaned(rest[: end.start()]), end.end()) for end in ends]
    if not cut:
        options.append((_cleaned(_without_stump(rest, "</code>")), len(rest)))
    sound = next((option for option in options if _tree(option[0])), None)
    if cut and not sound:
        parsed.cut = True
        return len(rest)
    code, length = sound or options[0]
    if _is_program(code, tag, rest[length:], parsed):
        parsed.code, parsed.kept = code, (before + rest[:length]).strip()
    return length


def _is_program(code: str, tag: str, after: str, parsed: Parsed) -> bool:
    """Tell a program from an empty element, and from code that prose merely quotes."""
    tree = _tree(code)
    if tree and not tree.body:
        return False
    if tag == "fence":
        quoted = parsed.complete or _CITES.search(parsed.prose + after) or "<answer>" in after
        return "rag." in code or (
            not quoted and bool(_USES_API.search(code) or not parsed.prose.strip())
        )
    mid_sentence = bool(parsed.prose.rpartition("\n")[2].strip())
    return not mid_sentence or "\n" in code or bool(_USES_API.search(code))


def _cleaned(code: str) -> str:
    if wrapped := _WRAPPED.fullmatch(code):
        code = wrapped[1] or wrapped[2] or ""
    code = textwrap.dedent(code).strip()
    if entities := set(_ENTITY.findall(code)):
        # `a &lt; b` is valid Python too: `a & lt; b`.
        tree = _tree(code)
        if not tree or any(getattr(node, "id", None) in entities for node in ast.walk(tree)):
            return _ENTITY.sub(lambda entity: html.unescape(entity[0]), code)
    return code


def _tree(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _analysis(inner: str) -> Analysis:
    known = "quality|findings?|nextAction|note|reasoning|nextQuery"
    inner = re.sub(r"&(?!(?:lt|gt|amp|quot|apos);)", "&amp;", inner)
    inner = re.sub(rf"<(?!/?(?:{known})>)", "&lt;", inner)
    parser = etree.XMLParser(recover=True, resolve_entities=False, no_network=True)
    root = etree.fromstring(f"<analysis>{inner}</analysis>".encode(errors="replace"), parser)

    def text(name: str) -> str:
        return (root.findtext(f".//{name}") or "").strip()

    quality, action = text("quality").lower(), text("nextAction").lower()
    findings = [(finding.text or "").strip() for finding in root.iter("finding")]
    return Analysis.model_validate(
        {
            "quality": quality if quality in get_args(Quality) else None,
            "findings": [finding for finding in findings or [text("findings")] if finding],
            "next_action": action if action in get_args(NextAction) else None,
            "reasoning": text("note") or text("reasoning"),
            "next_query": text("nextQuery"),
        }
    )
