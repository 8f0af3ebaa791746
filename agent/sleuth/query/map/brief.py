"""The map in few words, for a model."""

from collections import Counter

from sleuth.query.map.markdown import some
from sleuth.query.map.model import CodeMap, Component

_USES = 3
_ALSO = 6
_LISTED = 8


def brief(found: CodeMap, prefix: str = "") -> list[str]:
    """Lines of text. `prefix` is the label of the tree, as its paths begin."""
    lines = ["Components (files, central file): most used names > the components used most"]
    lines += [_component(found, component, prefix) for component in found.components]
    for kind, count in Counter(entry.kind for entry in found.entries).items():
        files = Counter(entry.file for entry in found.entries if entry.kind == kind)
        [(file, there)] = files.most_common(1)
        lines.append(f"Entries of kind {kind}: {count} ({there} in {prefix}{file})")
    if found.models:
        lines.append(f"Data models: {', '.join(model.name for model in found.models[:_LISTED])}")
    if found.libraries:
        lines.append(f"Libraries: {', '.join(each.name for each in found.libraries[:_LISTED])}")
    return lines


def _component(found: CodeMap, component: Component, prefix: str) -> str:
    names = {each.path: each.name for each in found.components}
    line = f"- {'rest of ' * (component.kind == 'rest')}{prefix}{component.path}"
    if component.kind != "file":
        line += f" ({component.files}, {component.file.removeprefix(f'{component.path}/')})"
    folders = [name for name in component.also if name.endswith("/")]
    if held := some(folders, _ALSO) or ", ".join(key.name for key in component.key_scopes[:2]):
        line += f": {held}"
    used = [names[link.target] for link in found.links if link.source == component.path]
    return f"{line} > {', '.join(used[:_USES])}" if used else line
