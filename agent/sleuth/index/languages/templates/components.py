"""Vue, Svelte, Astro and Angular. In the first three, a tag calls the component's module."""

import re
from collections.abc import Callable, Iterator

import tree_sitter_typescript
from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.lines import Lines, blanked
from sleuth.index.languages.templates import angular
from sleuth.index.languages.templates.markup import COMMENT_OR_RAW, closing, pieces
from sleuth.index.languages.typescript.modules import TypeScriptWalker
from sleuth.index.parsed import Parsed

Code = tuple[int, str]
"""An offset in the file, and the JavaScript that stands for what is written there."""

_MACROS = """defineProps defineEmits defineExpose defineModel defineOptions defineSlots withDefaults
    $state $derived $effect $props $bindable $inspect $host Astro Fragment Transition
    TransitionGroup KeepAlive Teleport Suspense $emit $event $slots $attrs $refs"""
_NOT_CODE = re.compile(r"""type=["'](?!module|\w+/(?:java|type)script)""")
_FRONTMATTER = re.compile(r"\s*---[ \t]*\n([\s\S]*?)^---", re.MULTILINE)
_UNKNOWN = "$unknown"


class ComponentWalker(TypeScriptWalker):
    builtins = TypeScriptWalker.builtins | frozenset(_MACROS.split())

    def __init__(self, path: str, text: str, language: str) -> None:
        self._markup = text
        self._has_jsx = language == "astro" or not re.search(
            r"""lang=["'](?:ts|typescript)\b""", text
        )
        kept, at = [], 0
        for start, end in self.scripts(text):
            kept += [blanked(text[at:start]), text[start:end], ";" * (end < len(text))]
            at = end
        super().__init__(path, "".join([*kept, blanked(text[at:])]), language)

    def grammar(self) -> Callable[[], object]:
        grammars = tree_sitter_typescript
        return grammars.language_tsx if self._has_jsx else grammars.language_typescript

    def scripts(self, text: str, start: int = 0) -> Iterator[tuple[int, int]]:
        for match in re.compile(COMMENT_OR_RAW).finditer(text, start):
            if (
                match["raw"] == "script"
                and match["body"]
                and not _NOT_CODE.search(match["options"])
            ):
                yield match.span("body")

    def expressions_in(self, markup: str) -> Iterator[Code]:
        raise NotImplementedError

    def visible_in_markup(self) -> tuple[int, ...]:
        """The objects whose members the markup can name, besides the names of the script."""
        return ()

    def finish(self) -> Parsed:
        lines, markup = Lines(self._markup), self.define(f.FUNCTION, "", 1)
        found = [(lines.at(offset), code) for offset, code in self.expressions_in(self._markup)]
        roots = self.parse_snippets(found)
        self.definitions[markup].stars = self.visible_in_markup()
        self.later(markup, lambda: self.visit_all(roots))
        self.definitions[self.exports].members["default"] = (self.ref(0),)
        self.definitions[0].role = f.FUNCTION
        for name in self.definitions[0].members:
            self.keep(0, name)
        return super().finish()


class VueWalker(ComponentWalker):
    _options: int | None = None
    """The object that the script exports, in the Options API."""

    def on_export_statement(self, node: Node) -> None:
        first = len(self.definitions)
        super().on_export_statement(node)
        if node.child_by_field_name("value"):
            made = range(first, len(self.definitions))
            self._options = next((n for n in made if self.definitions[n].flags & f.LITERAL), None)

    def visible_in_markup(self) -> tuple[int, ...]:
        """These are members of `this` too."""
        if self._options is None:
            return ()
        options = self.ref(self._options)
        groups = [self.attribute(options, name) for name in ("methods", "computed", "components")]
        groups += [self.add(f.Call(self.attribute(options, name))) for name in ("setup", "data")]
        instance = self.define(f.NAMESPACE, "", 1, flags=f.LITERAL)
        self.definitions[instance].stars = tuple(groups)
        for function, receiver in self.receivers.items():
            holder = self.expressions[receiver]
            if type(holder) is f.Ref and holder.definition >= self._options:
                self.receivers[function] = self.ref(instance)
        return tuple(groups)

    def expressions_in(self, markup: str) -> Iterator[Code]:
        if re.search(r"""<template[^<>]* lang=["']pug""", markup):
            self.problem = "only the interpolations of its Pug template are read"
        for offset, name, value in pieces(markup):
            if value is None:
                if name[0].isupper() or ("-" in name and "." not in name):
                    yield offset, "".join(w[:1].upper() + w[1:] for w in name.split("-")) + "()"
            elif not value.strip():
                continue
            elif name == "v-for":
                if loop := re.fullmatch(r"(?s)\s*\(?(.*?)\)?\s+(?:in|of)\s(.*)", value):
                    yield offset, _loop(loop[1], loop[2])
            elif name.startswith(("#", "v-slot", "slot-scope")):
                yield offset, f"let [{value}] = {_UNKNOWN}"
            elif name.startswith(("@", "v-on:")):
                yield offset, value
            elif not name or name.startswith((":", "v-")):
                yield offset, f"({value}\n)"


class SvelteWalker(ComponentWalker):
    _piece = re.compile(
        rf"{COMMENT_OR_RAW}|\{{|<(?P<tag>[A-Z][\w.]*)"
        r"|\s(?:use|transition|in|out|animate):(?P<action>[\w.]+)(?=[\s=|/>])"
    )

    def lookup(self, name: str) -> int:
        """`$cart` is the value of the store `cart`."""
        is_store = name.startswith("$") and self.holder(name[1:]) is not None
        return super().lookup(name[1:] if is_store and name not in self.builtins else name)

    def expressions_in(self, markup: str, at: int = 0) -> Iterator[Code]:
        while match := self._piece.search(markup, at):
            at = match.end()
            if name := match["tag"] or match["action"]:
                yield at - 1, f"{name}()"
            elif match[0] == "{":
                at = closing(markup, match.start())
                if code := self.statement(markup[match.end() : at]):
                    yield match.start(), code

    def statement(self, written: str) -> str:
        """The JavaScript for what stands between braces."""
        block = re.match(r"(?s)\s*(?:[#:@](?:else if|\w+)|/(?![/*])\w*)", written)
        word, rest = (block[0].strip(), written[block.end() :]) if block else ("", written)
        if not rest.strip():
            return ""
        if word == "#each" and (loop := re.fullmatch(r"(?s)(.*)\sas\s(.*?)(?:\s\(.*\))?\s*", rest)):
            return _loop(loop[2], loop[1])
        if word == "#await" and (wait := re.fullmatch(r"(?s)(.*)\s(?:then|catch)\b(.*)", rest)):
            return f"let [{wait[2]}] = [await ({wait[1]})]"
        if word in (":then", ":catch"):
            return f"let {rest} = {_UNKNOWN}"
        if word == "#snippet":
            return f"function {rest} {{}}"
        return f"const {rest}" if word == "@const" else f"[{rest}\n]"


class AstroWalker(SvelteWalker):
    """Its markup is Svelte's without the blocks, and with JSX inside the braces."""

    def scripts(self, text: str, start: int = 0) -> Iterator[tuple[int, int]]:
        if front := _FRONTMATTER.match(text):
            yield front.span(1)
        yield from super().scripts(text, front.end() if front else 0)

    def expressions_in(self, markup: str, at: int = 0) -> Iterator[Code]:
        front = _FRONTMATTER.match(markup)
        return super().expressions_in(markup, front.end() if front else 0)

    def statement(self, written: str) -> str:
        """JSX has neither HTML's comments nor its elements with no end."""
        written = re.sub(r"<!--[\s\S]*?-->", lambda comment: blanked(comment[0]), written)
        return "[" + re.sub(r"(<(?:br|hr|img|input)\b[^<>]*)(?<![/=])>", r"\1/>", written) + "\n]"


class AngularWalker(TypeScriptWalker):
    """For a template in a file of its own, which some class names as its `templateUrl`."""

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, blanked(text), language)
        self._markup = text

    def begin(self, root: Node) -> None:
        component = self.attribute(self.add(f.Package(angular.DECLARATIONS)), f"/{self.path}")
        self.use(f.IMPORTS, component, 1)
        angular.read_template(self, self._markup, 1, self.instance(component))


def _loop(names: str, source: str) -> str:
    """The first name is given an item, and the others its position."""
    return f"let [{names}] = [...({source})]"
