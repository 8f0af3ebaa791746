"""A Razor page or component is a class: `@code` gives its members, and the markup uses them."""

import re

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.csharp.declarations import CSharpWalker
from sleuth.index.languages.lines import blanked
from sleuth.index.languages.outline import Outline
from sleuth.index.languages.templates.razor_syntax import RazorSource
from sleuth.index.languages.walker import child, parts

_COMPONENTS = "<components>"
"""Every component by its name, for when the namespace that it was given is not the real one."""
_FOLDERS = ("Areas", "Components", "Features", "Layout", "Pages", "Shared", "Views")
_MEMBERS = {"model": "{} Model {{ get; }}", "inject": "{} {{ get; }}"}


class RazorWalker(CSharpWalker):
    links_as = "csharp"

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, blanked(text), language)
        self._is_component = path.lower().endswith(".razor")
        self._razor = RazorSource(text, self._is_component)

    def _directives(self, *words: str) -> list[tuple[int, str, str]]:
        return [found for found in self._razor.directives if found[1] in words and found[2]]

    def _namespace(self) -> str:
        """Unless it is written, it is guessed from the folders, starting with the project's."""
        folders = self.path.split("/")[:-1]
        inner = next((n for n, name in enumerate(folders) if name in _FOLDERS), len(folders))
        guessed = ".".join(folders[max(inner - 1, 0) :])
        return next((name for _, _, name in self._directives("namespace")), guessed)

    def read_file(self, root: Node) -> None:
        name = self.path.rpartition("/")[2].partition(".")[0]
        is_shared = name in ("_Imports", "_ViewImports")
        scope = "global " * is_shared
        usings = [(line, f"{scope}using {rest};") for line, _, rest in self._directives("using")]
        self.visit_all(self.parse_snippets(usings))
        if is_shared:
            return
        self.definitions[0].stars += (self.add(f.Package(_COMPONENTS)),)
        steps = re.findall(r"\w+", self._namespace())
        for count in range(len(steps)):
            self.open_package(".".join(steps[: count + 1]), 1)
        outline = Outline("class", 1, self.last_line, name)
        index = self.define(f.CLASS, name, 1, outline, f.PARTIAL if self._is_component else 0)
        with self.enter(index):
            self._read_class()
        if self._is_component:
            self.bind_overload(index)
            self.open_package(_COMPONENTS, 1)
            self.add_hidden(name, self.ref(index))

    def _read_class(self) -> None:
        bases = [
            (n, f"class _ : {rest} {{}}")
            for n, _, rest in self._directives("inherits", "implements")
        ]
        self.set_bases(
            base for cls in self._classes(bases) for base in parts(child(cls, "base_list"))
        )
        blocks = [(line, f"class _ {block}") for line, block in self._razor.members]
        for line, word, rest in self._directives(*_MEMBERS):
            blocks.append((line, f"class _ {{ {_MEMBERS[word].format(rest)} }}"))
        for cls in self._classes(blocks):
            self.field(cls, "body")
        layouts = [(line, f"_ = typeof({rest});") for line, _, rest in self._directives("layout")]
        with self.enter(self.define(f.FUNCTION, "", 1)):
            self.visit_all(self.parse_snippets([*layouts, (1, self._razor.statements)]))

    def _classes(self, snippets: list[tuple[int, str]]) -> list[Node]:
        return [cls for root in self.parse_snippets(snippets) for cls in parts(root)]
