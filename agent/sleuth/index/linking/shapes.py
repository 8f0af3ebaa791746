"""The shapes that a framework's rules can have. The tables themselves are in `index.frameworks`.

A rule's `on` is a pattern for an external name, written without the brackets of calls:
`flask.{Flask,Blueprint}.route`. `*` stands for any text, and a leading `*.` may also be absent.
The last part holds no `*`, because rules are filed under it.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple, TypeVar

from sleuth.graph import EntryKind


class Arg(NamedTuple):
    """An argument, by its position (-1 is the last) or by any of its keywords."""

    position: int | None = None
    keywords: str = ""
    """Separated by spaces."""
    member: str = ""
    """If set, this member of the object literal that is passed."""


FIRST, SECOND, LAST = Arg(0), Arg(1), Arg(-1)
Source = Arg | Literal["owner", "subject", "decorated", "type argument", "entity"]
"""`owner` is what the member is reached through, as `Loan` is in `Loan.objects.get`.

`subject` is that too, or else the class that an earlier call was given: `query(Loan).first`.
`entity` is the first type argument that the owner gives its base: `extends Repository<Loan, Long>`.
"""


@dataclass(frozen=True)
class Rule:
    name: str
    """What its edges and entries are marked with."""
    on: str


# Values


@dataclass(frozen=True)
class Gives(Rule):
    """This call returns something that its source tells."""

    source: Source = FIRST
    form: Literal["instance", "instances", "same", "result", "default export", "text"] = "instance"
    curried: bool = False
    """It is the second call that counts, as in `connect(options)(Component)`."""


@dataclass(frozen=True)
class Store(Rule):
    """What this call makes is called in turn, to reach the object that `state` is or returns."""

    state: Arg = FIRST
    sections: tuple[str, ...] = ()
    """The members of that object whose own members are the store's."""


@dataclass(frozen=True)
class Accessors(Rule):
    """With this decorator on a field or its class, `getName()` and the like use the field."""

    prefixes: tuple[str, ...] = ()


# Edges


@dataclass(frozen=True)
class Runs(Rule):
    """This call runs its source, or that member of it, now or later."""

    source: Source = "owner"
    member: str = ""


@dataclass(frozen=True)
class NamesMembers(Rule):
    """This call's strings, or its keywords, name members of its owner."""

    by: Literal["strings", "keywords"] = "strings"
    separator: str = "__"
    """In a keyword, what follows the field's name."""


@dataclass(frozen=True)
class Settings(Rule):
    """The attributes of this object are the variables of a settings module."""

    file: str = ""
    """The name of that module's file. Without its suffix, that of a folder of such modules."""
    marker: str = ""
    """A variable that tells a settings module from a namesake."""


@dataclass(frozen=True)
class DottedPaths(Rule):
    """A string that is the import path of a definition refers to it. `on` is empty."""

    entries: Mapping[str, EntryKind] = field(default_factory=dict)
    """Under one of these keys of a map, such a string makes an entry of that kind."""


# Handlers under a key


@dataclass(frozen=True)
class Registers(Rule):
    """This call or decorator makes a handler a way in, under a key."""

    kind: EntryKind = "job"
    key: Arg | Literal["owner", "parameter"] | None = None
    """A string, an object, or the first parameter's class. By default the handler's name."""
    handler: Source = "decorated"
    per_owner: bool = False
    """The key means something only on the object that it is registered with."""


@dataclass(frozen=True)
class Sends(Rule):
    """This call reaches the handlers that are registered under its key."""

    kind: EntryKind = "signal"
    key: Arg | Literal["owner"] = FIRST
    per_owner: bool = False


@dataclass(frozen=True)
class Subclass(Rule):
    """A class that derives from this one is a way in, through `method`."""

    kind: EntryKind = "job"
    method: str = ""
    file: str = ""
    """If set, a regular expression that the path must match. Its group is the key."""
    named: str = ""
    """In such a file, a class of this name counts whatever its bases are."""


@dataclass(frozen=True)
class Service(Rule):
    """A stub's methods run those of a server's class, in any language. `on` is empty.

    The regular expressions match a generated class, and their group is the service. They are
    tried on external names, and where the code is checked in, on `file's stem.class`.
    """

    stub: str = ""
    server: str = ""
    generated: str = "(?!)"
    """A regular expression for the path of a generated file. By default none matches."""
    parameter: str = ""
    """A pattern for a type that each served method takes. By default, its name is capitalized."""


@dataclass(frozen=True)
class Main(Rule):
    """The program starts at a function of this name, in a file of this name, or in one that
    asks whether it was started."""

    function: str = ""
    file: str = ""


@dataclass(frozen=True)
class EntryPoints(Rule):
    """What a package's manifest names is a way in. The language's finder reads it."""


# Routes


@dataclass(frozen=True)
class Router(Rule):
    """This call, or a value of this type, holds routes."""

    prefix: Arg | None = None
    role: Literal["application", "part", "group"] = "application"
    """A part's prefix is unknown until it is mounted. A group adds to the router it is made of."""
    guards: Arg | None = None
    """For a position, all arguments from there on."""


@dataclass(frozen=True)
class Mount(Rule):
    """This call puts a router under another. Its other arguments guard the routes that follow."""

    child: Arg | None = LAST
    """A router, or a function that is handed one."""
    prefix: Arg | None = FIRST
    replaces_prefix: bool = False
    guards: Arg | None = None


@dataclass(frozen=True)
class Route(Rule):
    """This call or decorator serves a path.

    The method is the one in its name, as in `get` and `PostMapping`; else those in `methods`.
    """

    path: Arg | None = FIRST
    handler: Source = "decorated"
    methods: Arg | None = None
    default: str = "ANY"
    guards: Arg | None = None
    under: str = ""
    """A pattern for the decorators whose path comes first, on the class."""
    compose: Callable[[str, str, str, str], str] = lambda prefix, path, cls, method: (
        f"{prefix.rstrip('/')}/{path.lstrip('/')}" if path else prefix
    )
    """The whole path, from those two and the names of the class and the method."""
    member: str = ""
    """The method that runs if the handler is a class."""


Action = tuple[str, str, str]
"""HTTP methods, what is added to the path, and the member that serves them."""


@dataclass(frozen=True)
class Views(Rule):
    """A class serves several routes, each through one member."""

    actions: tuple[Action, ...] = ()
    path: Arg | None = None
    """None if the call only wraps its owner, for another rule to give it a path."""
    cls: Source = "owner"
    inherited: Mapping[str, str] = field(default_factory=dict)
    """By the last name of an external base, the members that it brings."""
    extra: str = ""
    """A pattern for the decorators that add an action."""
    extra_arguments: tuple[Arg, Arg, Arg] = (Arg(), Arg(), Arg())
    """That decorator's methods, whether it is for one item, and its path."""
    clean: Callable[[str], str] = str
    item: str = ""
    """The path of one item, which such an action may stand under."""
    guards: tuple[str, ...] = ()
    """The class's variables that list guards."""
    defaults: tuple[str, str, str] = ("", "", "")
    """A pattern for a base, and the setting and its key that list guards for a class with none."""


@dataclass(frozen=True)
class Methods(Rule):
    """This decorator limits a handler to the methods in its name or its first argument."""


@dataclass(frozen=True)
class NoGuard(Rule):
    """This decorator only describes a route, so it is not listed among its guards."""


@dataclass(frozen=True)
class Listed(Rule):
    """This call is a route once it stands in the list `variable`, or in one that is included."""

    variable: str = ""
    include: str = ""
    """A pattern for the call that nests a list, a module or a router."""
    clean: Callable[[str], str] = str


@dataclass(frozen=True)
class FileRoutes(Rule):
    """A file's path is its route. `on` is the dependency that the project must declare."""

    file: str = ""
    """A regular expression, whose group is the route."""
    exports: Mapping[str, str] = field(default_factory=dict)
    """By exported name, the methods that it serves."""
    clean: Callable[[str], str] = str


@dataclass(frozen=True)
class DeclaredRoutes(Rule):
    """Names the routes that the language's walker reads itself. `on` is empty."""


@dataclass(frozen=True)
class Request(Rule):
    """This call reaches the route that serves its URL. The method is found as for a `Route`."""

    url: Arg = FIRST
    methods: Arg | None = None
    has_base: bool = False
    """The client may put a prefix of its own before the URL."""


R = TypeVar("R", bound=Rule)
_UNNAMED = (DottedPaths, Service, Main, FileRoutes, DeclaredRoutes, EntryPoints)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    text = re.escape(pattern).replace(r"\{", "(?:").replace(r"\}", ")").replace(",", "|")
    return re.compile(re.sub(r"^\\\*\\\.", r"(?:.+[.])?", text).replace(r"\*", ".*"))


def matches(pattern: str, name: str) -> bool:
    return _compiled(pattern).fullmatch(name.replace("()", "")) is not None


def last_name(name: str) -> str:
    return name.rpartition(".")[2].replace("()", "")


class Table:
    """The rules of one family of languages."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self._rules = list(rules)
        self._by_last_name: dict[str, list[Rule]] = {}
        self._known: dict[str, list[Rule]] = {}
        self._shapes: dict[type[Rule], list[Rule]] = {}
        self.giving: set[str] = set()
        """The last names of the calls whose result a rule may tell."""
        for rule in self._rules:
            self._shapes.setdefault(type(rule), []).append(rule)
            ending = (
                ()
                if isinstance(rule, _UNNAMED)
                else last_name(rule.on).rpartition("}{")[2].strip("{}").split(",")
            )
            for name in ending:
                self._by_last_name.setdefault(name, []).append(rule)
            if isinstance(rule, Gives | Store):
                self.giving.update(ending)

    def __bool__(self) -> bool:
        return bool(self._rules)

    def all(self, shape: type[R]) -> list[R]:
        return self._shapes.get(shape, [])  # type: ignore[return-value]

    def on(self, name: str) -> list[Rule]:
        """The rules whose pattern this external name matches."""
        if (found := self._known.get(name)) is None:
            rules = self._by_last_name.get(last_name(name), ())
            found = self._known[name] = [rule for rule in rules if matches(rule.on, name)]
        return found

    def first(self, shape: type[R], name: str) -> R | None:
        return next((rule for rule in self.on(name) if isinstance(rule, shape)), None)
