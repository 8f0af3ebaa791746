"""The import aliases that the config of Vite, webpack, SvelteKit and the like declares.

Such a config is a program, and is indexed as one. It hands its aliases to the finder through a
package: each is a member of a definition that is named after the alias's target.
"""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sleuth.index import facts as f

if TYPE_CHECKING:
    from sleuth.index.languages.builder import FactBuilder

ALIASES = "<aliases>"
"""The package. A member is named `folder:alias`, for the folder below which the alias holds."""

_CONFIG = re.compile(
    r"(?:^|/)(?:(?:vite|vitest|svelte|astro|nuxt|vue|next|rollup|rspack|rsbuild|craco|babel)"
    r"(?:\.[\w-]+)?\.config|webpack(?:\.[\w-]+)*)\.[cm]?[jt]s$"
)
_TOKEN = re.compile(r"""//.*|/\*[\s\S]*?\*/|'[^'\n]*'|"[^"\n]*"|`[^`]*`|[\w$]+|\S""")
_QUOTES = ("'", '"', "`")
_CONFIG_FOLDERS = ("build", "config", "webpack")
_MAX_TOKENS = 2_000


def is_bundler_config(path: str) -> bool:
    return ("config" in path or "webpack" in path) and _CONFIG.search(path) is not None


def publish_aliases(builder: "FactBuilder", text: str) -> None:
    folder = posixpath.dirname(builder.path)
    project = posixpath.dirname(folder) if posixpath.basename(folder) in _CONFIG_FOLDERS else folder
    for alias, target in _declared(text):
        base = folder if target.startswith("..") else project
        path = posixpath.normpath(posixpath.join(base, target.removesuffix("/*").lstrip("/")))
        holder = builder.define(f.NAMESPACE, f"<{path}>", 1, parent=0)
        builder.definitions[holder].package = ALIASES
        builder.add_member(holder, f"{project}:{alias}", f.EXTERNAL)


def aliased(key: str, rest: str) -> str:
    """The path that an import means, given the key of the definition that holds its alias."""
    return posixpath.normpath(key[key.index("<") + 1 : key.rindex(">")] + rest)


def _declared(text: str) -> Iterator[tuple[str, str]]:
    """From `alias: {a: …}`, `alias: [{find, replacement}]` and `alias.set(a, …)`."""
    tokens = [token for token in _TOKEN.findall(text) if not token.startswith(("//", "/*"))]
    for at in (n for n, token in enumerate(tokens) if token == "alias"):
        after = tokens[at + 1 : at + _MAX_TOKENS]
        if after[:2] in ([":", "{"], ["=", "{"]):
            pairs = [(entry[:1], entry[2:]) for entry in _items(after[2:])]
        elif after[:2] == [":", "["]:
            rows = [{e[0]: e[2:] for e in _items(row[1:])} for row in _items(after[2:])]
            pairs = [(row.get("find", []), row.get("replacement", [])) for row in rows]
        elif after[:3] == [".", "set", "("] and len(given := _items(after[3:])) == 2:
            pairs = [(given[0], given[1])]
        else:
            continue
        for name, value in pairs:
            # The strings of `path.resolve(__dirname, 'src', 'ui')` are the steps of the path.
            steps = [re.sub(r"\$\{.*\}", "", t[1:-1]) for t in value if t.startswith(_QUOTES)]
            if len(name) == 1 and (steps or value == ["__dirname"]):
                alias = name[0].strip("'\"`").removesuffix("$").removesuffix("/*").rstrip("/")
                yield alias, "/".join(steps) or "."


def _items(tokens: list[str]) -> list[list[str]]:
    """Splits at commas, up to the bracket that closes the list."""
    items: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token in "([{") - (token in ")]}")
        if depth < 0:
            break
        if token == "," and not depth:
            items.append([])
        else:
            items[-1].append(token)
    return [item for item in items if item]
