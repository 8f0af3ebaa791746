"""Rust's paths: modules, `use`, and what `a::b::c` names.

Fields and macros are bound as `.name`, since either may share a name with a function.
"""

import posixpath
import re
from functools import partial

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.rust.names import FILES, MODULES, STANDARD_CRATES
from sleuth.index.languages.walker import Walker, line_of, parts

_PRELUDE = (
    "AsMut AsRef Box Clone Copy Default DoubleEndedIterator Drop Eq Err ExactSizeIterator Extend "
    "Fn FnMut FnOnce From FromIterator Future Into IntoFuture IntoIterator Iterator None Ok Option "
    "Ord PartialEq PartialOrd Result Send Sized Some String Sync ToOwned ToString TryFrom TryInto "
    "Unpin Vec align_of drop size_of size_of_val"
)
_PRIMITIVE = re.compile(r"[iu](?:8|16|32|64|128|size)|f32|f64|bool|char|str")
_ROOT_FILE = re.compile(r"(?:^|/)(?:(?:lib|main|mod|build)|src/bin/[^/]+)\.rs$")
_TARGET_FOLDER = re.compile(r"(?:^|/)(?:src|tests|examples|benches)/")
_SCOPED = ("scoped_identifier", "scoped_type_identifier")
_GENERIC = ("generic_type", "generic_type_with_turbofish")


class Paths(Walker):
    builtins = frozenset(_PRELUDE.split())

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self.origins: dict[tuple[int, str], str] = {}
        """For each name that a module or function binds, where its `use` starts, if it has one."""
        self.self_types: dict[int, int] = {}
        """What `Self` is in each trait, type and `impl`."""
        self._children: dict[tuple[int, str], int] = {}
        self._globs: set[int] = set()
        folder, _, name = path.rpartition("/")
        marks = list(_TARGET_FOLDER.finditer(path))
        last = next((m for m in marks[::-1] if m[0].endswith("src/")), marks[-1] if marks else None)
        self.crate_folder = path[: last.end()] if last else folder
        is_target = last is not None and not last[0].endswith("src/") and path[last.end() :] == name
        self._folders = {0: folder if is_target or _ROOT_FILE.search(path) else path[:-3]}
        """Where the files of each module's children lie."""
        self.add_member(0, "super", self.attribute(self.add(f.Package(MODULES)), path))

    # Modules

    def module(self) -> int:
        return self.enclosing(f.NAMESPACE) or 0

    def bind_module(self, name: str, value: int) -> None:
        key = self.current, name
        self._children[key] = self.either((self._children.get(key, f.NOTHING), value))
        self.origins[key] = ""
        self.add_member(self.current, name, value)

    def inline_module(self, index: int) -> None:
        name = self.definitions[index].name
        self._folders[index] = posixpath.join(self._folders[self.module()], name)
        self.add_member(index, "super", self.ref(self.module()))
        self.bind_module(name, self.ref(index))

    def file_module(self, name: str, written_paths: list[str], line: int) -> None:
        """`mod name;`, with the paths that its attributes give."""
        module, beside = self.module(), posixpath.dirname(self.path)
        folder = self._folders[module]
        groups = [[posixpath.join(folder if module else beside, path)] for path in written_paths]
        usual = [posixpath.join(folder, name + ending) for ending in (".rs", "/mod.rs")]
        for group in groups or [usual]:
            paths = [posixpath.normpath(path) for path in group]
            for path in paths:
                self.publish(MODULES, path, self.ref(module))
            if not groups and not module and folder != beside:
                # A manifest may make any file the root of a crate.
                paths += [posixpath.join(beside, name + ending) for ending in (".rs", "/mod.rs")]
            self.bind_module(name, self.import_name(FILES + "\n".join(paths), "", line))

    def on_extern_crate_declaration(self, node: Node) -> None:
        name = self.field_text(node, "name")
        crate = self.import_module("crate" if name == "self" else name, line_of(node))
        self.bind_module(self.field_text(node, "alias") or name, crate)

    # Paths

    def name_of(self, node: Node | None) -> str:
        return self.text(node).removeprefix("r#")

    def segments(self, node: Node | None) -> tuple[Node | None, list[str]]:
        """The names in a path, after the type in angle brackets that it may start with."""
        names: list[str] = []
        while node and node.type != "bracketed_type":
            if node.type in _GENERIC:
                node = node.child_by_field_name("type")
            elif node.type in _SCOPED:
                names.append(self.name_of(node.child_by_field_name("name")))
                node = node.child_by_field_name("path")
            else:
                names.append(self.name_of(node))
                node = None
        return node, names[::-1]

    def _scopes(self) -> list[int]:
        """The definitions whose items can be named here, out to the module."""
        found = [self.current]
        while self.definitions[found[-1]].role != f.NAMESPACE:
            found.append(self.definitions[found[-1]].parent)
        return found

    def origin(self, name: str) -> str | None:
        """The first name of the path that brought this one; empty if defined here."""
        return next(
            (self.origins[s, name] for s in self._scopes() if (s, name) in self.origins), None
        )

    def has_globs(self) -> bool:
        return not self._globs.isdisjoint(self._scopes())

    def self_type(self) -> int:
        return self.self_types.get(self.enclosing(f.CLASS, f.EXTENSION) or 0, f.UNKNOWN)

    def resolve(self, names: list[str], start: int | None = None, in_use: bool = False) -> int:
        """What a path names. `start` is the value of a part before the names."""
        if start is None:
            if not names:
                return f.UNKNOWN
            start = self._first(names[0], len(names) > 1 or in_use, in_use)
            previous, names = names[0], names[1:]
        else:
            previous = ""
        for name in names:
            # Through an instance, so that an alias has the members of its type.
            start = self.attribute(self.as_type(start) if previous[:1].isupper() else start, name)
            previous = name
        return start

    def as_type(self, named: int, arguments: tuple[int, ...] = ()) -> int:
        is_value = isinstance(self.expressions[named], f.TypeVariable | f.Instance | f.This)
        return named if is_value else self.instance(named, arguments)

    def _first(self, name: str, may_be_crate: bool, in_use: bool) -> int:
        if name in ("crate", "$crate"):
            return self.add(f.Imported("crate"))
        if name == "self":
            return self.ref(self.module())
        if name == "super":
            return self.add(f.Slot(self.module(), name))
        if name == "Self":
            return self.self_type()
        if (variable := self.type_variable(name)) is not None:
            return variable
        return self._in_scope(name, may_be_crate and not name[:1].isupper(), in_use)

    def _in_scope(self, name: str, may_be_crate: bool, in_use: bool) -> int:
        scopes = self._scopes()
        for scope in scopes:
            if may_be_crate and (child := self._children.get((scope, name))) is not None:
                return child
            # `use bytes::bytes` does not start at the name that it binds.
            if (scope, name) in self.origins and not (
                may_be_crate and self.origins[scope, name] == name
            ):
                return self.add(f.Free(scope, name))
        if _PRIMITIVE.fullmatch(name) or (may_be_crate and name in STANDARD_CRATES):
            return f.EXTERNAL
        globbed = next((scope for scope in scopes if scope in self._globs), None)
        crate = self.add(f.Imported(name)) if may_be_crate else f.NOTHING
        if globbed is None or (may_be_crate and in_use and self.origin(name) == name):
            return (
                crate
                if may_be_crate
                else f.EXTERNAL
                if name in self.builtins
                else self.add(f.Free(scopes[-1], name))
            )
        return self.either(
            (self.add(f.Free(globbed, name, may_be_crate or name in self.builtins)), crate)
        )

    # `use`

    def on_use_declaration(self, node: Node) -> None:
        leaves = self._leaves(node.child_by_field_name("argument"))
        for names, alias, _ in leaves:
            if alias == "*":
                self._globs.add(self.current)
            else:
                self.origins.setdefault((self.current, alias), names[0])
        for leaf in leaves:
            self.later(self.current, partial(self._import, *leaf))
        above = node.prev_named_sibling
        if above and above.type == "attribute_item" and self.text(above).startswith("#[cfg("):
            for alias in {alias: None for _, alias, _ in leaves if alias not in ("*", "_")}:
                # Twice later, so that the globs below it have been read.
                self.later(
                    self.current, partial(self.later, self.current, partial(self._unhide, alias))
                )

    def _unhide(self, name: str) -> None:
        """Where its `cfg` is off, a `use` leaves the name to the globs."""
        for glob in self.definitions[self.current].stars:
            self.add_member(self.current, name, self.attribute(glob, name))

    def _leaves(self, tree: Node | None) -> list[tuple[list[str], str, int]]:
        """Each path in a `use`, with the name that it binds and its line."""
        leaves = []
        stack: list[tuple[list[str], Node]] = [([], tree)] if tree else []
        while stack:
            prefix, node = stack.pop()
            path = node.child_by_field_name("path")
            if node.type in ("use_list", "scoped_use_list"):
                prefix = (prefix + self.segments(path)[1])[:100]
                stack += [
                    (prefix, p) for p in parts(node.child_by_field_name("list") or node)[::-1]
                ]
                continue
            alias = self.name_of(node.child_by_field_name("alias"))
            if node.type == "use_wildcard":
                alias, path = "*", next(iter(parts(node)), None)
            names = prefix + self.segments(path if alias else node)[1]
            if len(names) > 1 and names[-1] == "self":
                names.pop()
            if names:
                leaves.append((names, alias or names[-1], line_of(node)))
        return leaves

    def _import(self, names: list[str], alias: str, line: int) -> None:
        first, owner = names[0], self.current
        is_inner = self.origin(first) not in (None, first) or first[:1].isupper()
        module = names if alias == "*" or len(names) == 1 else names[:-1]
        self.imports.append(("::".join((["self"] if is_inner else []) + module), line))
        if alias == "*" and not is_inner and first not in ("crate", "self", "super"):
            # A glob that was sought through the globs would wait for itself.
            value = self.resolve(names[1:], self.add(f.Imported(first)))
        else:
            value = self.resolve(names, in_use=True)
        self.use(f.IMPORTS, value, line)
        if alias == "*":
            self.definitions[owner].stars += (value,)
        elif alias != "_":
            self.add_member(owner, alias, value)
            if len(names) > 1 and alias.islower():
                macro = self.resolve([*names[:-1], f".{names[-1]}"], in_use=True)
                self.add_member(owner, f".{alias}", macro)
