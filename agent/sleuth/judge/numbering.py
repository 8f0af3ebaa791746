"""Matches the citations that an answer writes with its list of sources, for showing as marks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sleuth.judge.references import Reference, find_references
from sleuth.judge.verdict import Citation


def listed_references(text: str, sources: Sequence[Citation]) -> Iterator[Reference]:
    """Each citation is the one from `sources`, where that has it. It needs no index."""

    def exists(name: str) -> bool:
        return any(f"/{source.file}".endswith(f"/{name}") for source in sources if source.file)

    def listed(written: Citation) -> Citation:
        ending = (each for each in sources if each.label.endswith(f"/{written.label}"))
        return by_label.get(written.label) or next(ending, written)

    by_label = {source.label: source for source in reversed(sources)}
    for reference in find_references(text, exists):
        if reference.form != "comment":
            yield replace(reference, citations=tuple(map(listed, reference.citations)))


def kept_words(text: str, reference: Reference) -> str:
    """What stays before a mark. A citation that is part of its sentence cannot be taken out."""
    if reference.form == "brackets":
        return ""
    return f"{reference.words or text[reference.start : reference.end]} "


def with_numbers(text: str, sources: Sequence[Citation]) -> str:
    """`[1, 2]` stands for the first two sources."""
    parts: list[str] = []
    at = 0
    for reference in listed_references(text, sources):
        if all(cited in sources for cited in reference.citations):
            marks = ", ".join(
                f"{sources.index(cited) + 1}{' stale' if cited.stale else ''}"
                for cited in reference.citations
            )
            before = text[at : reference.start] + kept_words(text, reference)
            if parts and not before.strip(" ,;"):
                parts[-1] = f"{parts[-1].removesuffix(']')}, {marks}]"
            else:
                parts.append(f"{before}[{marks}]")
            at = reference.end
    return "".join(parts) + text[at:]
