"""What code decides about a claim, whatever the judging model makes of it."""

import re

from sleuth.judge.batches import Check
from sleuth.judge.checking import Ruling
from sleuth.judge.names import DENIAL, ENDPOINT, FLAG, Names, prose_of
from sleuth.judge.references import is_file
from sleuth.judge.statements import Statement
from sleuth.query.corpus import Corpus
from sleuth.query.evidence import Evidence
from sleuth.words import STOP_WORDS, words

NO_SOURCE = "It cites no source."

_CONCLUDES = re.compile(r"\W*(?:so|therefore|thus|hence|in (?:short|all|total)|together)\b", re.I)
_THIS_CODE = re.compile(r"\b(?:this|our) (?:repo|repository|project|codebase|code)\b", re.I)
_OF_THE_WRITER = re.compile(
    r"\bI(?: (?:did|could|have) ?n[o'\u2019]t| (?:would|suggest|recommend|suspect)|['\u2019]d)\b"
    r"|\b[Mm]y (?:\w+ )?(?:guess|advice|suggestion)\b|\b(?:reasons|motives?) .{0,30}inferred\b"
)
_FRAGMENT_WORDS = 2
_HEDGE = re.compile(
    r"\b(?:at least|or more|more than|over|first|top|latest|last|among|incomplete|cut|lower bound"
    r"|shown|listed|recent|newest)\b|\d\+|≥",
    re.IGNORECASE,
)
_COUNT_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905


def absence(check: Check) -> str:
    return f"The repository has no {', '.join(f'`{each}`' for each in check.absent)}."


def objection(check: Check, ruling: Ruling) -> str | None:
    """Why a ruling in a claim's favour does not stand."""
    statement = check.statement
    denies = ruling.status == "no_fact" and DENIAL.search(statement.text)
    if check.absent and not (ruling.outside or denies):
        return absence(check)
    if ruling.status == "general" and not statement.is_general:
        return "It is outside knowledge, and is not labelled as such."
    if ruling.status == "supported" and check.needs_proof and ruling.cite is None:
        return NO_SOURCE
    if ruling.status == "no_fact" and _must_be_a_fact(statement):
        return "It cites something or gives an instruction, yet the judge found no fact to confirm."
    return None


def stands_alone(statement: Statement, cited_words: set[str]) -> bool:
    """It has no source, and neither introduces nor draws on the statements that have one."""
    has_source = any(cited.verified for cited in statement.citations)
    if has_source or statement.is_heading or statement.text.endswith(":"):
        return False
    said = set(words(statement.text)) - STOP_WORDS
    return not _CONCLUDES.match(statement.text) and 2 * len(said & cited_words) < len(said)


def misused_label(statement: Statement, ruling: Ruling, names: Names, corpus: Corpus) -> str | None:
    """General knowledge may not be about this repository.

    A library may have a namesake of one of our functions, and a language or a tool may prescribe a
    file's name, as with `__init__.py`. So the judge may overrule a mere name, but not a path.
    """
    prose = prose_of(statement)
    paths = re.findall(r"[\w./-]+\.\w+", prose)
    ours = [path for path in paths if is_file(path, lambda _: False) and corpus.paths_ending(path)]
    if ruling.status == "general":
        ours = [path for path in ours if "/" in path]
    else:
        ours += names.defined(statement)
    ours += _THIS_CODE.findall(prose)
    return f"It is about this repository ({ours[0]}), so it needs a source." if ours else None


def false_total(statement: Statement, evidence: Evidence) -> str | None:
    """The size of a result that was cut is only a lower bound."""
    prose = prose_of(statement)
    if _HEDGE.search(prose):
        return None
    said = set(re.findall(r"\b\w+\b", prose.lower().replace(",", "")))
    for cited in statement.citations:
        seen = evidence.receipts.get(cited.label)
        if seen and seen.receipt.cut:
            receipt = seen.receipt
            sizes = {len(receipt.rows), receipt.total}
            if receipt.total_is_exact:
                sizes.discard(receipt.total)
            spelled = {_COUNT_WORDS[size] for size in sizes if 1 < size < len(_COUNT_WORDS)}
            if said & {*map(str, sizes), *spelled}:
                return f"[{receipt.id}] was cut, so its count is not a total."
    return None


def _must_be_a_fact(statement: Statement) -> bool:
    """It has citations of its own, or tells the reader of an endpoint or a flag."""
    prose = prose_of(statement)
    if (FLAG.search(prose) or ENDPOINT.search(prose)) and not DENIAL.search(prose):
        return not statement.is_heading
    is_fragment = len(re.findall(r"\w+", prose)) <= _FRAGMENT_WORDS and "`" not in statement.words
    if is_fragment or _OF_THE_WRITER.search(prose):
        return False
    introduces = statement.is_heading or prose.rstrip(" .").endswith(":")
    return not (statement.borrowed or statement.lends or introduces)
