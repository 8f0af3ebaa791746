"""The map as a Mermaid flowchart."""

import re

from sleuth.query.map.model import ROOT, CodeMap, Component

_NAMED = 6
_ARROWS = {"strong": "==>", "medium": "-->", "weak": "-.->"}
_UNSAFE = re.compile(r"[^\w ./(),+…-]|(?<![^\W_])_|_(?![^\W_])|^\d(?=\d*[.)])|^[+-]")
"""Mermaid reads a label as HTML and as Markdown, in which `__x__` is bold and `1.` is a list."""


def label(component: Component) -> str:
    if component.kind != "rest":
        return component.name
    return "other files" if component.path == ROOT else f"rest of {component.name}"


def _rows(component: Component) -> list[str]:
    """A rest names its folders, which would otherwise be nowhere in the picture."""
    folders = [name.removesuffix("/") for name in component.also if name.endswith("/")]
    held = ", ".join(folders[:_NAMED]) + ", …" * (len(folders) > _NAMED)
    return [label(component), f"({held})"] if held else [label(component)]


def _entity(match: re.Match[str]) -> str:
    return f"#{ord(match[0])};"


def as_mermaid(found: CodeMap) -> str:
    """Nodes are numbered, since a folder may be called `end` or `graph`."""
    nodes = {component.path: f"c{n}" for n, component in enumerate(found.components, 1)}
    lines = ["flowchart TD"]
    for component in found.components:
        text = "<br>".join(_UNSAFE.sub(_entity, row) for row in _rows(component))
        shape = f'(["{text}"])' if component.entries else f'["{text}"]'
        lines.append(f"    {nodes[component.path]}{shape}")
    lines += [
        f"    {nodes[link.source]} {_ARROWS[link.strength]}|{link.count}| {nodes[link.target]}"
        for link in found.links
        if link.drawn
    ]
    return "\n".join(lines)
