"""A language is one package here, with its walker and its rules, and one row of `LANGUAGES`.

The linker imports a package's rules alone, so its `__init__` must not load the parser.
"""

from importlib import import_module
from typing import Any, NamedTuple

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


_NODE = Language(
    (),
    "typescript.modules:TypeScriptWalker",
    "typescript",
    ("package.json", "tsconfig*.json", "jsconfig*.json"),
    family="javascript",
)
_C = Language((), "c.definitions:CWalker", "c", family="c", has_extensions=True)

LANGUAGES = {
    "python": Language(
        ("py", "pyi", "pyw"),
        "python.definitions:PythonWalker",
        "python",
        ("pyproject.toml", "requirements*.txt", "Pipfile"),
        checks_arguments=True,
    ),
    "typescript": _NODE._replace(suffixes=("ts", "tsx", "mts", "cts")),
    "javascript": _NODE._replace(suffixes=("js", "jsx", "mjs", "cjs")),
    "go": Language(
        ("go",), "go.declarations:GoWalker", "go", ("go.mod", "go.work"), has_extensions=True
    ),
    "rust": Language(
        ("rs",), "rust.items:RustWalker", "rust", ("Cargo.toml",), has_extensions=True, sigil="."
    ),
    "java": Language(("java",), "java.declarations:JavaWalker", "nominal", family="jvm"),
    "kotlin": Language(("kt", "kts"), "kotlin.declarations:KotlinWalker", "nominal", family="jvm"),
    "csharp": Language(("cs",), "csharp.declarations:CSharpWalker", "nominal", ("*.csproj",)),
    "c": _C._replace(suffixes=("c", "h")),
    "cpp": _C._replace(
        suffixes=("cc", "cpp", "cxx", "c++", "hh", "hpp", "hxx", "inl", "ipp", "tpp")
    ),
    "ruby": Language(("rb", "rake", "ru", "gemspec"), "ruby.definitions:RubyWalker", "ruby"),
    "php": Language(("php",), "php.definitions:PhpWalker", "php", sigil="$"),
}

_BY_SUFFIX = {suffix: name for name, row in LANGUAGES.items() for suffix in row.suffixes}


def language_of(path: str) -> str | None:
    """The language that a file's name suggests, if it is one that is parsed."""
    _, dot, suffix = path.rpartition(".")
    return _BY_SUFFIX.get(suffix.lower()) if dot else None


def parse_code(path: str, text: str, language: str) -> Parsed:
    """The scopes and facts of one file. Bad source sets `Parsed.problem` and never raises."""
    parsed: Parsed = load(LANGUAGES[language].walker)(path, text, language).run()
    return parsed


def family_of(language: str) -> str:
    row = LANGUAGES.get(language)
    return (row and row.family) or language


def load(reference: str) -> Any:
    """What `module:name` names in this package."""
    module, _, name = reference.partition(":")
    return getattr(import_module(f"{__name__}.{module}"), name)
