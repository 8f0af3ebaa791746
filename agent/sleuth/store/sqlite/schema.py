"""The tables, and the integers that stand for scopes in them.

A scope has two. Its `row` is its file's number and its place in that file, so a file's rows are
one range and a cold load only appends. Its `node` is a hash of its id, which edges use: an edge
into a file stays right when that file is stored again, and writing one needs no look-up.
"""

from hashlib import blake2b

SCHEMA_VERSION = 4
ROWS_PER_FILE = 1 << 22

TABLES = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID",
    """CREATE TABLE manifest (
        path TEXT PRIMARY KEY, stamp TEXT, checksum TEXT, reason TEXT, linked INTEGER
    ) WITHOUT ROWID""",
    """CREATE TABLE files (
        number INTEGER PRIMARY KEY, path TEXT UNIQUE, record BLOB, documents_checksum INTEGER
    )""",
    "CREATE TABLE texts (number INTEGER PRIMARY KEY, text TEXT)",
    """CREATE TABLE scopes (
        row INTEGER PRIMARY KEY, node INTEGER, parent INTEGER, name TEXT COLLATE NOCASE,
        kind TEXT, is_test INTEGER, id TEXT, record BLOB
    )""",
    """CREATE TABLE edges (
        row INTEGER PRIMARY KEY, kind TEXT, source INTEGER, target INTEGER, line INTEGER,
        certainty TEXT, rule TEXT, fits INTEGER, passed_by TEXT, receivers TEXT, from_test INTEGER
    )""",
    """CREATE TABLE sites (
        row INTEGER PRIMARY KEY, kind TEXT, source INTEGER, name TEXT, line INTEGER
    )""",
    """CREATE TABLE externals (
        row INTEGER PRIMARY KEY, kind TEXT, source INTEGER, name TEXT, line INTEGER
    )""",
    "CREATE TABLE entries (row INTEGER PRIMARY KEY, record BLOB)",
    "CREATE TABLE imports (row INTEGER PRIMARY KEY, module TEXT, line INTEGER, origin TEXT)",
    "CREATE TABLE memory (key TEXT PRIMARY KEY, value BLOB)",
    """CREATE VIRTUAL TABLE search USING fts5(
        name, path, docstring, body, content='', tokenize='porter unicode61 remove_diacritics 2'
    )""",
    "INSERT INTO search (search, rank) VALUES ('hashsize', 16000000)",
)

FILE_INDEXES = (
    "CREATE INDEX IF NOT EXISTS scopes_by_node ON scopes (node)",
    "CREATE INDEX IF NOT EXISTS scopes_by_parent ON scopes (parent)",
    "CREATE INDEX IF NOT EXISTS scopes_by_name ON scopes (name)",
)
LINK_INDEXES = (
    "CREATE INDEX edges_by_source ON edges (source)",
    "CREATE INDEX edges_by_target ON edges (target, from_test, source, kind)",
    "CREATE INDEX sites_by_source ON sites (source)",
    "CREATE INDEX sites_by_name ON sites (name)",
    "CREATE INDEX externals_by_source ON externals (source)",
    "CREATE INDEX externals_by_name ON externals (name)",
)


def node(scope_id: str) -> int:
    digest = blake2b(scope_id.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def rows_of(file_number: int) -> tuple[int, int]:
    """The first and last row that belong to a file, in any table."""
    return file_number * ROWS_PER_FILE, (file_number + 1) * ROWS_PER_FILE - 1
