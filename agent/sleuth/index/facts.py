"""What one file tells the linker, in terms that belong to no language.

A file is a table of definitions and a table of expressions, which refer to each other by
position. An expression refers only to earlier ones, and equal expressions are stored once.
Names are resolved as far as the file alone allows; the rest is the linker's work.
"""

from typing import Final, Literal

from msgspec import Struct, msgpack

# The first expressions of every file.
UNKNOWN: Final = 0
EXTERNAL: Final = 1
"""A value that is surely not defined in the repository: a literal, a builtin."""
NOTHING: Final = 2
"""Null, which adds nothing to a choice of values."""

# What a definition is to the linker, whatever kind its scope has.
NAMESPACE: Final = 0
"""A module, a namespace or an object literal: it only has members."""
CLASS: Final = 1
FUNCTION: Final = 2
VARIABLE: Final = 3
ALIAS: Final = 4
"""Another name for the type in `declared`."""
EXTENSION: Final = 5
"""Members and `bases` for the type in `declared`, written outside it, and named as it is."""

# The flags of a definition.
SCOPE: Final = 1
"""It has a scope, so an edge can end at it."""
STUB: Final = 2
PROPERTY: Final = 4
"""A function that reading calls."""
TAKES_SELF: Final = 8
"""A method that is given its receiver as a first argument when called through its class."""
VARIADIC: Final = 16
TYPE_ONLY: Final = 32
"""It loses to a value of the same name, except where a type is meant."""
CONSTRUCTOR: Final = 64
SIGNATURE: Final = 128
"""A function type or an interface's method. Of several that fit a call, the first is meant."""
LITERAL: Final = 256
"""An object literal: code inside it cannot name its members bare."""
PARTIAL: Final = 512
"""One of several parts of a class, each in the same package or class."""
OF_INSTANCE: Final = 1024
"""A variable that only methods assign, through their receiver."""
MAY_DESCRIBE: Final = 2048
"""A class's variable that holds the result of a call, and so perhaps an object with a GET."""
STRUCTURAL: Final = 4096
"""A type that any class with its members has, without naming it."""

# Members that no source can name.
INIT: Final = "<init>"
"""The constructors of a class."""
CALL: Final = "<call>"
"""What calling an instance runs."""
NEXT: Final = "<next>"
"""What gives the next item of an iterator."""
INDEX: Final = "<index>"
"""What indexing an instance runs."""
AWAIT: Final = "<await>"
"""What gives the result of awaiting an instance."""
ENTER: Final = "<enter>"
"""What gives the value that a block which manages an instance is handed."""
GET: Final = "<get>"
"""What runs when a class's variable that holds an instance is read."""
AS_KEY: Final = "<key>"
"""What a container may run when an instance is looked up in it."""
CLASS_OF: Final = "<type>"
"""The class of an instance."""
WRAPPER: Final = "<wrapper>"
"""The inner functions that a function returns. If it is a decorator, they wrap its argument."""
COMPUTED: Final = "<computed>"
"""Signatures such as `visit_*`, each for the methods that a class picks by a computed name."""
FILTERS: Final = "<filters>"
"""What runs before a controller's actions. Each is a `String`: a name, `add` or `drop`, `only` or
`except`, and the actions."""
MAIN: Final = "<main>"
"""A module has it if some of its code runs only when it is started as a program."""
WHOLE: Final = "<whole>"
"""The value that a module exports in place of itself."""
FIXTURES: Final = "<fixtures>"
"""As a module, those in which the test runner looks for a fixture."""
INCLUDES: Final = "<includes>"
"""The modules whose text a file includes."""
CLASS_SIDE: Final = "<class>"
"""The class whose members are those of this class as an object, as Ruby's `def self.f` are."""
PARTS: Final = "<parts>"
"""In the package of a class that many files reopen, each part that adds a base."""
SEARCH: Final = "<search>"
"""The name of a definition whose `stars` are the places in which a name is searched for."""
MEMBERS: Final = "<members>"
"""The package to which classes add their members, so that a use can ask who has one."""
MIXES: Final = "<mixes>"
"""A class with several bases has this member for each, with the base's name after it."""
TRUE: Final = "<true>"
"""The text of a keyword argument that is true."""

# How an expression is used.
CALLS: Final = 0
CALLS_IMPLICITLY: Final = 1
"""A call that the syntax may make, as a loop does. If unresolved it leaves no site."""
READS: Final = 2
NAMES_TYPE: Final = 3
IMPORTS: Final = 4
SPELLS_PATH: Final = 5
"""A string that may be the import path of a definition."""
DECLARES_ROUTE: Final = 6
"""A `Call` of a handler, given a router, a path, methods and guards. See `languages.routes`."""


class _Node(Struct, frozen=True, gc=False, array_like=True):
    pass


class Constant(_Node, frozen=True, tag=0):
    """One of UNKNOWN, EXTERNAL and NOTHING."""

    which: int


class Text(_Node, frozen=True, tag=1):
    """A literal that may serve as the key of a collection."""

    text: str


class Ref(_Node, frozen=True, tag=2):
    definition: int


class Slot(_Node, frozen=True, tag=3):
    """All that is ever bound to a name in a definition of this file."""

    owner: int
    name: str


class Free(_Node, frozen=True, tag=4):
    """A name that was not bound where it was read. The search goes outward from `owner`."""

    owner: int
    name: str
    is_builtin: bool = False


class Imported(_Node, frozen=True, tag=5):
    """A module as the language's finder understands it, or with `name` one of its members."""

    module: str
    name: str = ""


class Package(_Node, frozen=True, tag=6):
    """A dotted namespace that any number of files add to. The root is the empty name."""

    name: str


class Attribute(_Node, frozen=True, tag=7):
    of: int
    name: str


class Call(_Node, frozen=True, tag=8):
    callee: int
    arguments: tuple[int, ...] = ()
    keywords: tuple[str, ...] = ()
    """The names of the last arguments."""
    spreads: bool = False
    """It has further arguments, of unknown number."""
    label: str = ""
    """The name that its result is given, which tells that object from others made alike."""


class Argument(_Node, frozen=True, tag=9):
    """Whatever a parameter holds."""

    function: int
    position: int


class This(_Node, frozen=True, tag=10):
    """The receiver inside a class or an extension."""

    owner: int
    form: Literal["instance", "class", "super"] = "instance"


class Instance(_Node, frozen=True, tag=11):
    """A value whose declared type is `of`. Each type argument is a value of that type too."""

    of: int
    arguments: tuple[int, ...] = ()


class TypeVariable(_Node, frozen=True, tag=12):
    """A value whose type is a type parameter of a class or a function."""

    owner: int
    position: int
    bound: int = UNKNOWN


Shape = Literal["list", "map", "promise", "stream"]


class Collection(_Node, frozen=True, tag=13):
    """A built-in container, as a literal or as a type. `keys` is empty or pairs with `items`."""

    shape: Shape
    items: tuple[int, ...] = ()
    keys: tuple[int, ...] = ()


class Item(_Node, frozen=True, tag=14):
    """What comes out of a container. To unwrap or enter anything else gives itself."""

    of: int
    how: Literal["index", "iterate", "unwrap", "enter"]
    key: int = UNKNOWN


class Either(_Node, frozen=True, tag=15):
    options: tuple[int, ...]


class Lookup(_Node, frozen=True, tag=16):
    """A name in a language whose static types say what it means. See `languages.nominal`."""

    name: str
    wants: Literal["type", "value", "call", "new"]
    owner: int
    """The definition that it is written in."""
    of: int | None = None
    """What stands before the dot."""
    call: int | None = None
    """A `Call` with no callee, whose arguments choose among overloads."""
    generics: tuple[int, ...] = ()
    """The type arguments that are written after it."""


class String(_Node, frozen=True, tag=17):
    """A text that may be a path or a key, or a sum that may be one. Only rules look inside it."""

    parts: tuple[str | int, ...]
    """Literal pieces and expressions."""
    value: int = EXTERNAL
    """What it is to everything else."""


Expression = (
    Constant | Text | Ref | Slot | Free | Imported | Package | Attribute | Call | Argument
    | This | Instance | TypeVariable | Collection | Item | Either | Lookup | String
)  # fmt: skip


class Parameter(_Node, frozen=True):
    name: str
    declared: int = UNKNOWN
    default: int | None = None
    """None if an argument is required."""


class Definition(Struct, gc=False, array_like=True):
    role: int
    name: str
    parent: int
    """The definition around it; -1 for the file."""
    line: int
    flags: int = 0
    key: str = ""
    """Unique in the file and free of line numbers. For a scope, its id after the `::`."""
    members: dict[str, tuple[int, ...]] = {}
    parameters: tuple[Parameter, ...] = ()
    """Without the receiver."""
    declared: int = UNKNOWN
    """A value of the declared type of a variable or of a function's result."""
    results: tuple[int, ...] = ()
    """What a function returns or a variable is assigned."""
    bases: tuple[int, ...] = ()
    """An `Instance` of each base."""
    stars: tuple[int, ...] = ()
    """Modules, packages or classes all of whose members are visible here; the first wins."""
    overloads: tuple[int, ...] = ()
    """The stub definitions that this function implements."""
    decorators: tuple[int, ...] = ()
    passed_to: tuple[int, int] | None = None
    """For a callback, the callee and the position, which may tell its parameters' types."""
    package: str | None = None
    """The package that its members are added to, for other files to see."""
    expected: int = UNKNOWN
    """For a function or an object literal, a value of the type that its place calls for."""


class Facts(Struct, gc=False, array_like=True):
    language: str
    definitions: list[Definition]
    """The file itself is the first."""
    expressions: list[Expression]
    uses: bytes
    """Encoded apart, as only the linking of this very file reads them."""
    imports: list[tuple[str, int]]
    """Each module that is imported, with the line."""
    exports: int
    """The definition whose members an importer sees."""
    implicit_this: bool
    is_test: bool


class Head(Struct, gc=False, array_like=True):
    """The first fields of `Facts`, which say what a file publishes. The rest is not decoded."""

    language: str
    definitions: list[Definition]


Use = tuple[int, int, int, int]
"""How it is used, the definition whose scope uses it, the expression, and the line."""

decode_facts = msgpack.Decoder(Facts).decode
decode_head = msgpack.Decoder(Head).decode
decode_uses = msgpack.Decoder(list[Use]).decode
