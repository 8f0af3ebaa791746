"""Divides files into a few components, along their folders.

A folder that only groups others, such as `src`, gives way to them. If that makes too many, the
lightest stay together as the rest of their parent. If it leaves room, the heaviest are split.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from sleuth.query.map.model import ROOT

MAX_COMPONENTS = 15

_GROUPING = {
    *("src", "source", "sources", "lib", "libs", "internal", "pkg", "packages", "crates"),
    *("app", "apps", "modules"),
}
_DOMINANT, _RIVAL = 0.6, 0.1
"""Shares of the whole. A dominant folder with no rival is the project itself, and no part of it."""
_LARGE_GROUP = 0.2
_LARGE, _HUGE = 0.12, 0.45
"""A large component is split if there is room, and so is a huge part of one."""
_NEARLY_ALL = 0.85
_FEW_FILES = 8
_MANY_FOLDERS, _STANDS_OUT = 12, 0.15
"""In a mere list of many folders, such as plug-ins, one needs this share to be split off."""
_FLAT = 0.35
"""Where a folder's own files have this share of the whole, a file can be a component."""
_SIZEABLE_FILE, _SIZEABLE_FOLDER = 0.02, 0.024
_LONE_FILE, _TIMES_THE_MEAN = 0.01, 5
"""Beside folders, a file is a component if it has this share, and so far outweighs the others."""
_SLIGHT, _NEGLIGIBLE = 0.01, 0.001
"""A slight folder gets only the room that is left once the large ones are split."""


@dataclass(eq=False, slots=True)
class _Node:
    path: str
    parent: "_Node | None" = None
    weight: float = 0
    children: dict[str, "_Node"] = field(default_factory=dict)
    """A file has none."""

    @property
    def folders(self) -> list["_Node"]:
        return [child for child in self.children.values() if child.children]

    @property
    def own_weight(self) -> float:
        return sum(child.weight for child in self.children.values() if not child.children)


def partition(weights: Mapping[str, float], inside: str = ROOT) -> tuple[dict[str, str], set[str]]:
    """For each file, the path of its component; and the folders that only group components.

    The weights are positive.
    """
    if len(weights) <= 1:
        return {path: path for path in weights}, set()
    divided = _Partition(weights, inside)
    return divided.owners(), {group.path for group in divided.groups}


class _Partition:
    def __init__(self, weights: Mapping[str, float], inside: str) -> None:
        self._root = _Node(inside)
        total = sum(weights.values())
        for path, weight in weights.items():
            self._add(path, weight / total)
        self._root = _innermost(self._root)
        self._lone_file = max(_LONE_FILE, _TIMES_THE_MEAN / len(weights))
        self._chosen: set[_Node] = set()
        self.groups: set[_Node] = set()

    def owners(self) -> dict[str, str]:
        parts = sorted(self._parts_of(self._root), key=_heaviest)
        for node in parts:
            if node.weight >= _SLIGHT:
                self._choose(node)
        self._split_large()
        for node in parts:
            if _NEGLIGIBLE <= node.weight < _SLIGHT:
                self._choose(node)
        return {
            file.path: path
            for node, files in self._members().items()
            for path in [self._fitted(node, files)]
            for file in files
        }

    def _add(self, path: str, weight: float) -> None:
        node = self._root
        node.weight += weight
        for name in path.removeprefix(f"{node.path}/").split("/"):
            if name not in node.children:
                inner = name if node.path == ROOT else f"{node.path}/{name}"
                node.children[name] = _Node(inner, node)
            node = node.children[name]
            node.weight += weight

    def _parts_of(self, group: _Node) -> list[_Node]:
        """The group's folders and sizeable files, and those of any group in it."""
        self._chosen.add(group)
        self.groups.add(group)
        parts = []
        for folder in group.folders:
            opens = len(self.groups) < MAX_COMPONENTS // 2 and _is_group(folder)
            parts += self._parts_of(_innermost(folder)) if opens else [folder]
        least = _SIZEABLE_FILE if group.own_weight >= _FLAT else self._lone_file
        files = (child for child in group.children.values() if not child.children)
        return parts + [file for file in files if file.weight >= least]

    def _choose(self, node: _Node) -> None:
        """If there is room for it."""
        self._chosen.add(node)
        above = {folder for chosen in self._chosen for folder in _upwards(chosen)}
        if self._count(self._root, above)[0] > MAX_COMPONENTS:
            self._chosen.remove(node)

    def _count(self, node: _Node, above: set[_Node]) -> tuple[int, bool]:
        """The components in it, and whether it has files that none of them holds.

        `above` has the chosen nodes and the folders around them.
        """
        count, has_loose = 0, not node.children
        for child in node.children.values():
            inner, loose = self._count(child, above) if child in above else (0, True)
            count, has_loose = count + inner, has_loose or loose
        return (count + has_loose, False) if node in self._chosen else (count, has_loose)

    def _split_large(self) -> None:
        """Each large component gives up its sizeable folders, while there is room."""
        large = [node for node in self._chosen - self.groups if node.weight > _LARGE]
        parts = [part for node in large for part in _sizeable_folders(node)]
        for part in sorted(parts, key=_heaviest):
            self._choose(part)

    def _members(self) -> dict[_Node, list[_Node]]:
        members: dict[_Node, list[_Node]] = {}
        stack = [(self._root, self._root)]
        while stack:
            node, owner = stack.pop()
            owner = node if node in self._chosen else owner
            stack += [(child, owner) for child in node.children.values()]
            if not node.children:
                members.setdefault(owner, []).append(node)
        return members

    def _fitted(self, node: _Node, files: list[_Node]) -> str:
        """One file that is left over stands for itself, and not for the folder around it."""
        is_rest = any(other is not node and node in _upwards(other) for other in self._chosen)
        return files[0].path if is_rest and len(files) == 1 else node.path


def _is_group(folder: _Node) -> bool:
    assert folder.parent
    inner = _innermost(folder)
    others = [other.weight for other in folder.parent.folders if other is not folder]
    is_small = others and not inner.folders and len(inner.children) <= _FEW_FILES
    if folder.weight > _DOMINANT and max(others, default=0) < _RIVAL and not is_small:
        return True
    is_named = folder.path.rpartition("/")[2] in _GROUPING
    return is_named and _only_groups(inner) and folder.weight > _LARGE_GROUP


def _only_groups(folder: _Node) -> bool:
    return folder.own_weight < folder.weight / 4


def _sizeable_folders(node: _Node) -> list[_Node]:
    is_list = len(node.folders) > _MANY_FOLDERS and _only_groups(node)
    least = node.weight * _STANDS_OUT if is_list else 0
    found = []
    for folder in node.folders:
        if folder.weight > node.weight * _NEARLY_ALL:
            found += _sizeable_folders(folder)
        elif folder.weight >= max(least, _SIZEABLE_FOLDER):
            found += [folder, *(_sizeable_folders(folder) if folder.weight > _HUGE else ())]
    return found


def _innermost(node: _Node) -> _Node:
    """Past folders that hold one folder and nothing else, as in `src/main/java/com/shop`."""
    while len(node.children) == 1 and node.folders:
        [node] = node.folders
    return node


def _heaviest(node: _Node) -> tuple[float, str]:
    return -node.weight, node.path


def _upwards(node: _Node | None) -> Iterator[_Node]:
    while node:
        yield node
        node = node.parent
