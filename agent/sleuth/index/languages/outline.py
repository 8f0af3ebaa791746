"""Gives definitions their ids and turns those that have a scope into `Scope` records."""

from dataclasses import dataclass
from typing import Final

from sleuth.graph import Scope, ScopeKind
from sleuth.index import facts as f

MAX_SIGNATURE: Final = 240


@dataclass(slots=True)
class Outline:
    """What a definition's scope shows."""

    kind: ScopeKind
    start_line: int
    end_line: int
    signature: str = ""
    docstring: str = ""
    doc_lines: tuple[int, int] | None = None
    decorators: tuple[str, ...] = ()
    base_names: tuple[str, ...] = ()
    is_test: bool = False
    module: str = ""
    """For a file, its dotted name if that is not what its path suggests."""


def one_line(text: str) -> str:
    text = " ".join(text[: MAX_SIGNATURE * 8].split())
    text = text.replace("( ", "(").replace(", )", ")").replace(" )", ")")
    return text if len(text) <= MAX_SIGNATURE else text[: MAX_SIGNATURE - 1] + "…"


def dotted_module(path: str) -> str:
    """`src/shop/tax.py` is `shop.tax`, and `packages/ui/src/index.ts` is `ui`."""
    *folders, name = path.split("/")
    stem = (name.rpartition(".")[0] or name).removesuffix(".d")
    parts = folders if stem in ("__init__", "index") and folders else [*folders, stem]
    if "src" not in folders:
        return ".".join(parts)
    root = folders.index("src")
    inside = parts[root + 1 :]
    # Python keeps its package below `src`; elsewhere the folder above it is the package.
    above = [] if name.endswith((".py", ".pyi")) else folders[:root][-1:]
    return ".".join(above + inside) or stem


def assign_keys(definitions: list[f.Definition]) -> None:
    """Repeats are numbered in source order, but stubs come last and types after values."""
    prefixes = [""] * len(definitions)
    """What the key of a scope inside each definition starts with."""
    children: dict[int, list[int]] = {}
    for index, definition in enumerate(definitions):
        children.setdefault(definition.parent, []).append(index)
    seen: dict[str, int] = {}
    level = children.get(0, [])
    while level:
        level.sort(
            key=lambda i: (definitions[i].flags & (f.STUB | f.TYPE_ONLY), definitions[i].line)
        )
        for index in level:
            definition = definitions[index]
            prefix = prefixes[definition.parent]
            is_scope = definition.flags & f.SCOPE
            key = prefix + definition.name if is_scope else f"{prefix}\n{definition.name}"
            definition.key = key
            while definition.key in seen:
                seen[key] += 1
                definition.key = f"{key}#{seen[key]}"
            seen[definition.key] = 1
            if is_scope:
                prefix = definition.key + "."
            elif definition.role == f.EXTENSION:
                prefix += definition.name + "."
            prefixes[index] = prefix
        level = [child for index in level for child in children.get(index, ())]


def build_scopes(
    path: str, language: str, definitions: list[f.Definition], outlines: dict[int, Outline]
) -> list[Scope]:
    module = outlines[0].module or dotted_module(path)
    # For each definition: the nearest scope at or around it, and its dotted name.
    around: list[Scope] = []
    dotted: list[str] = []
    scopes = []
    for index, definition in enumerate(definitions):
        outline = outlines.get(index)
        parent = around[definition.parent] if index else None
        name = dotted[definition.parent] if index else module
        if index and (outline or definition.role == f.EXTENSION):
            name = f"{name}.{definition.name}" if name else definition.name
        elif index and definition.role == f.NAMESPACE and definition.package is not None:
            name = definition.package
        dotted.append(name)
        if outline is None:
            around.append(around[definition.parent])
            continue
        scope = Scope(
            id=f"{path}::{definition.key}" if index else path,
            name=definition.name if index else module.rpartition(".")[2],
            qualified_name=name,
            kind=outline.kind,
            file=path,
            start_line=outline.start_line,
            end_line=outline.end_line,
            language=language,
            parent_id=parent.id if parent else None,
            signature=outline.signature,
            docstring=outline.docstring,
            decorators=outline.decorators,
            base_names=outline.base_names,
            is_test=outline.is_test or (parent is not None and parent.is_test),
            is_stub=bool(definition.flags & f.STUB),
            doc_lines=outline.doc_lines,
        )
        around.append(scope)
        scopes.append(scope)
    scopes.sort(key=lambda scope: (scope.start_line, -scope.end_line))
    return scopes
