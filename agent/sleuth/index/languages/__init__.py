"""A language is one package here, with its walker and its rules, and one row of `LANGUAGES`.

The linker imports a package's rules alone, so its `__init__` must not load the parser.
"""

import re
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from sleuth.index.languages import signs
from sleuth.index.parsed import Parsed


class Language(NamedTuple):
    suffixes: tuple[str, ...]
    walker: str
    """`module:Class` in this package."""
    rules: str = ""
    """The package whose `rules.RULES` say how it links. By default the general rules apply."""
    configs: tuple[str, ...] = ()
    """Patterns for the names of the files that the finder reads."""
    family: str = ""
    """Languages of one family can use each other's definitions. By default each stands alone."""
    has_extensions: bool = False
    """Whether methods can be declared outside their type."""
    sigil: str = ""
    """What starts the name of a member that is a field, and is left out of its scope's name."""
    checks_arguments: bool = False
    """Whether the facts have every argument of a call, and a wrong number of them is an error."""
    names: tuple[str, ...] = ()
    """The whole names of files that have none of the suffixes."""
    interpreters: tuple[str, ...] = ()
    """What a `#!` line may name, without its version."""
    sign: tuple[tuple[str, ...], Callable[[str, str], bool]] | None = None
    """Suffixes that other files have too, and what tells this language by the path and the text."""
    is_mostly_text: bool = False
    """Whether a file that defines nothing is divided into windows for search, as plain text is."""
    quotes_strings: bool = True
    """False where a credential may stand without quotes, so that masking must look for those."""


_NODE = Language(
    (),
    "typescript.modules:TypeScriptWalker",
    "typescript",
    ("package.json", "tsconfig*.json", "jsconfig*.json"),
    family="javascript",
)
_COMPONENT = _NODE._replace(is_mostly_text=True)
_C = Language((), "c.definitions:CWalker", "c", family="c", has_extensions=True)

LANGUAGES = {
    "python": Language(
        ("py", "pyi", "pyw", "wsgi"),
        "python.definitions:PythonWalker",
        "python",
        ("pyproject.toml", "requirements*.txt", "Pipfile"),
        checks_arguments=True,
        names=("SConstruct", "SConscript", "wscript"),
        interpreters=("python", "pypy", "uv"),
    ),
    "typescript": _NODE._replace(
        suffixes=("ts", "tsx", "mts", "cts"), interpreters=("deno", "ts-node", "tsx", "bun")
    ),
    "javascript": _NODE._replace(
        suffixes=("js", "jsx", "mjs", "cjs", "es6", "jsm"), interpreters=("node", "nodejs", "zx")
    ),
    "go": Language(
        ("go",), "go.declarations:GoWalker", "go", ("go.mod", "go.work"), has_extensions=True
    ),
    "rust": Language(
        ("rs",), "rust.items:RustWalker", "rust", ("Cargo.toml",), has_extensions=True, sigil="."
    ),
    "java": Language(("java",), "java.declarations:JavaWalker", "nominal", family="jvm"),
    "kotlin": Language(("kt", "kts"), "kotlin.declarations:KotlinWalker", "nominal", family="jvm"),
    "csharp": Language(("cs", "csx"), "csharp.declarations:CSharpWalker", "nominal", ("*.csproj",)),
    "c": _C._replace(suffixes=("c", "h")),
    "cpp": _C._replace(
        suffixes=(
            *("cc", "cpp", "cxx", "c++", "hh", "hpp", "hxx", "h++", "inl", "ipp", "tpp"),
            *("tcc", "cppm", "ixx", "cu", "cuh", "hip", "ino"),
        )
    ),
    "ruby": Language(
        ("rb", "rake", "ru", "gemspec", "podspec", "jbuilder", "thor"),
        "ruby.definitions:RubyWalker",
        "ruby",
        names=("Rakefile", "Guardfile", "Capfile", "Vagrantfile", "Fastfile"),
        interpreters=("ruby", "jruby"),
    ),
    "php": Language(
        ("php", "phtml"),
        "php.definitions:PhpWalker",
        "php",
        sigil="$",
        interpreters=("php",),
        sign=(("module", "install", "theme", "profile", "engine", "inc", "ctp"), signs.is_php),
    ),
    "swift": Language(("swift",), "swift.walker:SwiftWalker", "swift", has_extensions=True),
    "scala": Language(
        ("scala", "sc", "sbt"), "scala.walker:ScalaWalker", "scala", has_extensions=True
    ),
    "dart": Language(
        ("dart",), "dart.walker:DartWalker", "dart", ("pubspec.yaml",), has_extensions=True
    ),
    "lua": Language(("lua",), "lua.walker:LuaWalker", "lua", interpreters=("lua", "luajit")),
    "shell": Language(
        ("sh", "bash", "zsh", "ksh"),
        "shell.walker:ShellWalker",
        "shell",
        names=(".bashrc", ".bash_profile", ".profile", ".zshrc", "PKGBUILD"),
        interpreters=("sh", "bash", "zsh", "ksh", "dash", "ash"),
        quotes_strings=False,
        is_mostly_text=True,
    ),
    "sql": Language(
        ("sql", "psql", "pgsql", "ddl"),
        "schemas.sql:SqlReader",
        "schemas",
        quotes_strings=False,
        is_mostly_text=True,
    ),
    "protobuf": Language(("proto",), "schemas.protobuf:ProtobufReader", "schemas"),
    "graphql": Language(("graphql", "graphqls", "gql"), "schemas.graphql:GraphqlReader", "schemas"),
    "terraform": Language(("tf", "tofu"), "schemas.terraform:TerraformReader", "schemas"),
    "vue": _COMPONENT._replace(suffixes=("vue",), walker="templates.components:VueWalker"),
    "svelte": _COMPONENT._replace(suffixes=("svelte",), walker="templates.components:SvelteWalker"),
    "astro": _COMPONENT._replace(suffixes=("astro",), walker="templates.components:AstroWalker"),
    "angular": _COMPONENT._replace(
        walker="templates.components:AngularWalker", sign=(("html",), signs.is_angular)
    ),
    "razor": Language(("razor", "cshtml"), "templates.razor:RazorWalker", family="csharp"),
    "erb": Language(
        ("erb",),
        "templates.erb:ErbWalker",
        family="ruby",
        quotes_strings=False,
        is_mostly_text=True,
    ),
    "jinja": Language(
        ("jinja", "jinja2", "j2", "djhtml"),
        "templates.jinja:JinjaReader",
        family="python",
        sign=(("html", "htm", "txt", "xml"), signs.is_jinja),
        quotes_strings=False,
        is_mostly_text=True,
    ),
}

_BY_SUFFIX = {suffix: name for name, row in LANGUAGES.items() for suffix in row.suffixes}
_BY_NAME = {file: name for name, row in LANGUAGES.items() for file in row.names}
_BY_INTERPRETER = {word: name for name, row in LANGUAGES.items() for word in row.interpreters}
_SIGNS = [(name, *row.sign) for name, row in LANGUAGES.items() if row.sign]
_SHEBANG = r"#! *(?:\S*/)?(?:env +(?:-\S+ +|\w+=\S* +)*(?:npx +)?)?([a-z-]+)[\d.]*(?:\s|$)"


def language_of(path: str, text: str = "") -> str | None:
    """The language of a file, if it is one that is parsed. Without the text, its name decides."""
    file = path.rpartition("/")[2]
    suffix = file.rpartition(".")[2].lower() if "." in file else ""
    if found := _BY_SUFFIX.get(suffix) or _BY_NAME.get(file):
        return found
    for name, suffixes, is_it in _SIGNS:
        if suffix in suffixes and is_it(path, text):
            return name
    shebang = re.match(_SHEBANG, text[:200]) if text.startswith("#!") else None
    return _BY_INTERPRETER.get(shebang[1]) if shebang else None


def parse_code(path: str, text: str, language: str, is_test: bool | None = None) -> Parsed:
    """The scopes and facts of one file. Bad source sets `Parsed.problem` and never raises."""
    walker = load(LANGUAGES[language].walker)(path, text, language)
    if is_test is not None:
        walker.mark_as_test(is_test)
    parsed: Parsed = walker.run()
    return parsed


def family_of(language: str) -> str:
    row = LANGUAGES.get(language)
    return (row and row.family) or language


def load(reference: str) -> Any:
    """What `module:name` names in this package."""
    module, _, name = reference.partition(":")
    return getattr(import_module(f"{__name__}.{module}"), name)
