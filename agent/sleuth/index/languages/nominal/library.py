"""The little that the linker knows of the standard libraries, by the simple names of types."""

from sleuth.index.languages.nominal.names import ANONYMOUS, ARRAY
from sleuth.index.linking import values as v
from sleuth.index.linking.values import Value, Values

# What the `index` of an OPAQUE value says. Its `file` is then a name.
INSTANCE = 1
"""`held` has its type arguments."""
TYPE = 2
METHOD = 3
"""`held` has its receiver."""


def _table(rows: dict[str, str]) -> dict[str, str]:
    return {name: value for value, names in rows.items() for name in names.split()}


_SPELLINGS = _table(
    {"Object": "object Any", "String": "string", "boolean": "bool", ARRAY: "Array", "void": "Unit"}
)
BOXES = _table(
    {
        "int": "Integer Int Int32",
        "long": "Long Int64",
        "short": "Short Int16",
        "byte": "Byte",
        "double": "Double",
        "float": "Float Single",
        "char": "Character Char",
        "boolean": "Boolean",
        "decimal": "Decimal",
    }
)
NUMBERS = ("byte", "short", "char", "int", "long", "float", "double", "decimal")
"""Each widens to those after it."""
PRIMITIVES = frozenset({*NUMBERS, "boolean"})
FINAL = frozenset(
    {*PRIMITIVES, *BOXES, ARRAY, "String", "Class", "KClass", "StringBuilder"}
    | {ANONYMOUS, "Func", "Action", "Pair"}
)
"""Types that have no subtypes, and no supertypes but those below."""

SUPERTYPES = {
    name: tuple(bases.split())
    for name, bases in _table(
        {
            "CharSequence Comparable Serializable IEnumerable": "String",
            "Appendable CharSequence": "StringBuilder StringBuffer",
            "Number": "Integer Long Short Byte Double Float BigDecimal BigInteger AtomicLong",
            "Comparable Serializable ValueType": "Number Boolean Character Enum",
            "Type AnnotatedElement": "Class",
            "Type": "ParameterizedType GenericArrayType WildcardType TypeVariable",
            "Collection IList": "List",
            "List": "ArrayList LinkedList MutableList AbstractList",
            "Collection ISet": "Set",
            "Set": "HashSet LinkedHashSet TreeSet EnumSet MutableSet AbstractSet",
            "Collection": "Queue Deque ArrayDeque Stack MutableCollection",
            "Iterable": "Collection",
            "Map": "HashMap LinkedHashMap TreeMap ConcurrentHashMap ConcurrentMap MutableMap",
            "IList IReadOnlyList": ARRAY,
            "ICollection": "IList ISet",
            "IEnumerable": "ICollection IReadOnlyList IReadOnlyCollection IQueryable",
            "IDictionary": "Dictionary ConcurrentDictionary",
            "Reader": "StringReader BufferedReader InputStreamReader",
            "Writer": "StringWriter BufferedWriter OutputStreamWriter PrintWriter",
            "Appendable Closeable": "Writer",
            "Throwable": "Exception Error",
            "Exception": "RuntimeException IOException",
        }
    ).items()
}

SEQUENCES = frozenset(
    {ARRAY, "Iterable", "IEnumerable", "Iterator", "ListIterator", "Stream", "Sequence", "Flow"}
)
MAPS = frozenset({"Map", "IDictionary", "IReadOnlyDictionary"})
PAIRS = frozenset({"Entry", "KeyValuePair", "Pair"})
HOLDERS = frozenset(
    {"Optional", "Supplier", "ThreadLocal", "AtomicReference", "WeakReference", "Lazy", "Future"}
    | {"Task", "ValueTask", "Deferred", "CompletableFuture"}
)
FUNCTIONS = frozenset(
    {"Func", "Action", "Function", "BiFunction", "Consumer", "BiConsumer", "Predicate"}
    | {"BiPredicate", "UnaryOperator"}
)
"""Their first type arguments are the types of their parameters."""

ANY_OBJECT = frozenset(
    {"toString", "equals", "hashCode", "getClass", "ToString", "Equals", "GetHashCode", "GetType"}
)
FIXED_RESULTS = _table(
    {
        "String": "toString ToString substring Substring trim Trim toLowerCase toUpperCase name "
        "getName getSimpleName getMessage message Message format Format replace replaceAll "
        "joinToString trimIndent lowercase uppercase buildString",
        "int": "size length Length Count hashCode GetHashCode indexOf ordinal intValue parseInt "
        "toInt compareTo",
        "long": "longValue parseLong toLong",
        "double": "doubleValue parseDouble toDouble",
        "char": "charAt",
        "boolean": "equals Equals isEmpty contains containsKey startsWith endsWith booleanValue",
        "Class": "getClass",
        "Type": "GetType getGenericType",
    }
)
ON_SEQUENCES = _table(
    {
        "item": "get next previous peek poll pop getFirst getLast removeLast first last single "
        "firstOrNull lastOrNull singleOrNull find getOrNull elementAt First Last Single "
        "FirstOrDefault LastOrDefault SingleOrDefault ElementAt Peek Pop Dequeue",
        "same": "iterator listIterator stream subList filter filterNot filterNotNull sorted "
        "sortedBy distinct toList toMutableList asSequence reversed drop take orEmpty "
        "Where OrderBy OrderByDescending ToList Distinct Skip Take AsEnumerable",
        "set": "toSet toMutableSet ToHashSet",
        "mapped": "map mapNotNull Select",
    }
)
MAKE_SEQUENCES = _table(
    {
        "List": "listOf mutableListOf arrayListOf listOfNotNull emptyList asList singletonList",
        "Set": "setOf mutableSetOf hashSetOf emptySet",
        ARRAY: "arrayOf",
    }
)
UNWRAP = frozenset({"get", "orElse", "orElseThrow", "join", "await", "Value", "Result", "value"})

# Kotlin's scope functions.
WITH_RECEIVER = frozenset({"apply", "run", "with"})
WITH_IT = frozenset({"let", "also", "use", "takeIf", "takeUnless"})
SCOPE_FUNCTIONS = WITH_RECEIVER | WITH_IT
GIVE_RECEIVER = frozenset({"apply", "also", "takeIf", "takeUnless", "ConfigureAwait"})
GIVE_RESULT = frozenset({"let", "run", "with", "use"})
NOT_OF_ITEMS = frozenset({"fold", "forEachIndexed", "mapIndexed", "filterIndexed", "Aggregate"})
"""Methods of a sequence whose callback does not take an item first."""


def instance(name: str, arguments: Values = (), language: str = "") -> Value:
    """Only in Java is a boxed number a type of its own."""
    name = _SPELLINGS.get(name, name)
    if language and language != "java":
        name = BOXES.get(name, name)
    return Value(v.OPAQUE, name, INSTANCE, arguments)


def name_of(value: Value) -> str:
    """The name of the outside type that a value is an instance of, if that is known."""
    return value.file if value.kind == v.OPAQUE and value.index == INSTANCE else ""


def arithmetic(operands: Values, language: str) -> Value:
    if language == "kotlin" and name_of(operands[0]) not in PRIMITIVES:
        # An operator is a method of its left operand.
        return operands[0] if name_of(operands[0]) in ("String", "List", "Set") else v.UNKNOWN
    names = {BOXES.get(name, name) for name in map(name_of, operands)}
    if "String" in names:
        return instance("String")
    if names == {"boolean"}:
        return operands[0]
    if names.issubset(NUMBERS):
        return instance(max((*names, "int"), key=NUMBERS.index))
    return v.UNKNOWN
