"""What every store must do. A store joins by adding a function to `STORES`."""

import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec import structs

from sleuth import graph
from sleuth.graph import Edge, ExternalUse, File, Import, Part, Scope, Site, Skip
from sleuth.store.neo4j.store import Neo4jStore
from sleuth.store.protocol import EVERYTHING, FileUse, Selection
from sleuth.store.sqlite import SqliteStore
from sleuth.store.sqlite.rows import file_rows, link_rows
from sleuth.store.sqlite.store import OtherFormatError
from sleuth.store.sqlite.writer import Entry
from tests.index.project import Project
from tests.index.test_refresh import CHOICES, change_at_random
from tests.store.servers import new_tenant

SHOP, TAX, TEST = "shop.py", "données/税 v2.py", "tests/test_shop.py"
CART, TOTAL, RATE = f"{SHOP}::Cart", f"{SHOP}::Cart.total", f"{TAX}::rate"
CHECK = f"{TEST}::test_total"

TEXTS = {
    SHOP: 'import tax\nclass Cart:\n    def total(self):\n        """Adds prices."""\n'
    "        return tax.rate() + self.sendInvoice()\n",
    TAX: "def rate():\n    return rate() or '100%_\\\"'\n",
    TEST: "def test_total():\n    Cart().total(); rate()\n",
}


def scope(id, kind, start, end, parent=None, **fields):
    file, _, qualified = id.partition("::")
    name = qualified.rpartition(".")[2] or file
    is_test = file == TEST
    return Scope(
        id, name, qualified or file, kind, file, start, end, "python", parent,
        is_test=is_test, **fields,
    )  # fmt: skip


SCOPES = [
    scope(TAX, "module", 1, 2),
    scope(RATE, "function", 1, 2, TAX),
    scope(SHOP, "module", 1, 5),
    scope(CART, "class", 2, 5, SHOP, base_names=("Base",), decorators=("final",)),
    scope(TOTAL, "method", 3, 5, CART, docstring="Adds prices.", doc_lines=(4, 4)),
    scope(TEST, "module", 1, 2),
    scope(CHECK, "function", 1, 2, TEST),
]
FILES = [
    File(TAX, "python", 2, "a", parts=(Part("cell", 3, 1, 2),)),
    File(SHOP, "python", 5, "b"),
    File(TEST, "python", 2, "c", is_test=True),
]
EDGES = [
    Edge("imports", SHOP, TAX, 1),
    Edge("calls", TOTAL, RATE, 5),
    Edge("references", TOTAL, RATE, 5, rule="celery.delay", fits=False, passed_by=CHECK),
    Edge("calls", RATE, RATE, 2),
    Edge("calls", CHECK, TOTAL, 2, "dispatch"),
    Edge("calls", CHECK, RATE, 2),
]
SITES = [Site("calls", TOTAL, "sendInvoice", 5)]
IMPORTS = [Import("tax", SHOP, 1, "internal")]
EXTERNALS = [ExternalUse("calls", TOTAL, "subprocess.run", 5)]
ENTRIES = [graph.Entry("route", "GET /税/…", TOTAL, SHOP, 4, "flask.route", ("login_required",))]
SKIPS = [Skip("logo.png", "binary")]


def sample_index(folder):
    store = SqliteStore(folder)
    with store.turn(), store.build() as writer:
        for file in reversed(FILES):
            path = file.path
            writer.put_file(file_rows(file, TEXTS[path], [s for s in SCOPES if s.file == path]))
            links = link_rows(
                path,
                [edge for edge in EDGES if edge.source.startswith(path)],
                [site for site in SITES if site.source.startswith(path)],
                [found for found in IMPORTS if found.file == path],
                [use for use in EXTERNALS if use.source.startswith(path)],
                [entry for entry in ENTRIES if entry.file == path],
            )
            writer.put_links(links)
        for skip in SKIPS:
            writer.put_entry(skip.file, Entry("", reason=skip.reason))
    return store


def sqlite_stores():
    return lambda local: local


def neo4j_stores():
    catalog = new_tenant()

    def publish(local):
        store = Neo4jStore(catalog, str(local.folder))
        with local.snapshot() as snapshot:
            store.publish(snapshot)
        return store

    return publish


STORES = {"sqlite": sqlite_stores, "neo4j": neo4j_stores}


@pytest.fixture(params=STORES, scope="module")
def serve(request):
    """Gives the store that serves a local index, brought up to date with it."""
    return STORES[request.param]()


@pytest.fixture(scope="module")
def make_store(serve):
    return lambda folder: serve(sample_index(folder))


@pytest.fixture(scope="module")
def snapshot(make_store, tmp_path_factory):
    with make_store(tmp_path_factory.mktemp("store ?#%é")).snapshot() as snapshot:
        yield snapshot


def ids(scopes):
    return [scope.id for scope in scopes]


def test_what_frameworks_add_is_kept(snapshot):
    assert snapshot.entries() == ENTRIES
    assert snapshot.external_names() == ["subprocess.run"]
    assert snapshot.external_uses(["subprocess.run", "sendInvoice"]) == EXTERNALS
    assert snapshot.external_uses_in([TOTAL]) == EXTERNALS
    assert snapshot.sites_named(["subprocess.run"]) == []
    ruled = [edge for edge in EDGES if edge.rule]
    assert [edge for edge, _ in snapshot.edges([RATE], "in", ["references"]) if edge.rule] == ruled


def hits(snapshot, *terms, selection=EVERYTHING, limit=10):
    return ids(scope for scope, _ in snapshot.match(terms, selection, limit))


def test_records_come_back_as_they_went_in(snapshot):
    assert snapshot.files() == FILES
    assert snapshot.find(EVERYTHING) == SCOPES
    assert snapshot.skipped() == SKIPS
    assert set(snapshot.all_edges()) == set(EDGES)
    assert snapshot.texts([*TEXTS, "absent.py"]) == TEXTS
    assert snapshot.imports(None) == snapshot.imports([SHOP]) == IMPORTS
    assert snapshot.imports([TAX]) == snapshot.imports([]) == []


def test_summary_counts_and_tells_indexes_apart(snapshot, make_store, tmp_path):
    summary = snapshot.summary()
    assert (summary.files, summary.scopes, summary.edges) == (3, 7, 6)
    with make_store(tmp_path).snapshot() as other:
        assert other.summary().generation != summary.generation


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (Selection(ids=[TOTAL, RATE, "absent", TOTAL]), [RATE, TOTAL]),
        (Selection(names=["CART", "Rate"]), [RATE, CART]),
        (Selection(names=["Car", "Cart%", "Cart\0x", "\ud800"]), []),
        (Selection(files={TAX}), [TAX, RATE]),
        (Selection(kinds=["class", "method"]), [CART, TOTAL]),
        (Selection(parent_ids=[SHOP]), [CART]),
        (Selection(is_test=True), [TEST, CHECK]),
        (Selection(kinds=["function"], is_test=False, files=[TAX, TEST]), [RATE]),
        *[(Selection(**{field: []}), []) for field in ("ids", "names", "files", "kinds")],
    ],
)
def test_find_applies_every_field(snapshot, selection, expected):
    assert ids(snapshot.find(selection)) == expected


def test_any_number_of_ids_can_be_asked_for(snapshot):
    many = [f"absent{number}" for number in range(40_000)] + [RATE]
    assert ids(snapshot.find(Selection(ids=many))) == [RATE]
    assert snapshot.in_degrees(many) == {RATE: 1}
    assert len(snapshot.edges(many, "in", ["calls"])) == 3


@pytest.mark.parametrize(
    ("literal", "expected"),
    [("Cart", [SHOP, TEST]), ("cart", []), ('%_\\"', [TAX]), ("tax\nclass", [SHOP]), ("\0", [])],
)
def test_files_containing_is_exact(snapshot, literal, expected):
    assert snapshot.files_containing(literal) == expected


def test_match_puts_a_name_before_a_mention(snapshot):
    assert hits(snapshot, "rate")[0] == RATE
    scores = [score for _, score in snapshot.match(["rate", "prices"], EVERYTHING, 10)]
    assert scores == sorted(scores, reverse=True)
    assert scores[-1] > 0


def test_match_stems_and_splits(snapshot):
    for term in ("pricing", "invoices", "sendinvoice"):
        assert hits(snapshot, term) == [TOTAL]


def test_match_selects_before_it_cuts(snapshot):
    assert hits(snapshot, "rate", limit=1) == [RATE]
    assert hits(snapshot, "rate", selection=Selection(is_test=True), limit=1) == [CHECK]
    assert hits(snapshot, "rate", selection=Selection(files=[SHOP]), limit=1) == [TOTAL]
    assert hits(snapshot, "rate", selection=Selection(ids=[])) == []


@pytest.mark.parametrize(
    "term",
    [
        '"',
        "NEAR(",
        "*",
        "",
        "a OR",
        "name:x",
        "\0",
        "\ud800",
        "_",
        "\\",
        "r?te~",
        "/r.*e/",
        "-adds^2 x",
        "[a TO z]",
    ],
)
def test_a_term_is_never_query_syntax(snapshot, term):
    assert hits(snapshot, term, "prices") == [TOTAL]


def test_no_terms_or_no_room_match_nothing(snapshot):
    assert hits(snapshot) == hits(snapshot, "rate", limit=0) == []


def test_gist_holds_path_names_docstring_and_body(snapshot):
    assert snapshot.gists(Selection(ids=[TOTAL])) == {
        TOTAL: "shop cart total adds prices def total self return tax rate self send invoice"
    }


def test_edges_come_with_the_far_scope(snapshot):
    def far(*arguments):
        return {(structs.astuple(e)[:5], s.id) for e, s in snapshot.edges(*arguments)}

    assert far([TOTAL], "in", ["calls"]) == {(("calls", CHECK, TOTAL, 2, "dispatch"), CHECK)}
    assert far([TOTAL], "out", ["calls"]) == {(("calls", TOTAL, RATE, 5, "resolved"), RATE)}
    assert len(far([TOTAL, SHOP], "out", ["calls", "references", "imports"])) == 3
    assert far([CART], "out", ["contains"]) == far([TOTAL], "out", []) == set()


def test_sites_are_found_by_exact_name_and_by_owner(snapshot):
    assert snapshot.sites_named(["sendInvoice"]) == snapshot.sites_in([TOTAL]) == SITES
    assert snapshot.sites_named(["sendinvoice"]) == snapshot.sites_in([CART]) == []


def test_use_counts_leave_out_tests_recursion_and_repeats(snapshot):
    assert snapshot.in_degrees([RATE, TOTAL, TAX]) == {RATE: 1, TAX: 1}
    assert [(scope.id, count) for scope, count in snapshot.most_used(5)] == [(RATE, 1)]


def test_uses_from_counts_what_a_file_itself_depends_on(snapshot):
    own = [FileUse(SHOP, TAX, TAX, 1, 1), FileUse(SHOP, RATE, TAX, 1, 5)]
    assert snapshot.uses_from([SHOP, TAX, "absent.py"]) == own
    assert snapshot.uses_from([TEST]) == [FileUse(TEST, RATE, TAX, 1, 2)]
    assert snapshot.uses_from([]) == []


def test_any_thread_may_use_a_snapshot(snapshot):
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda _: hits(snapshot, "prices"), range(40)))
    assert found == [[TOTAL]] * 40


def everything(snapshot):
    scopes, summary = snapshot.find(EVERYTHING), snapshot.summary()
    every, paths = ids(scopes), [file.path for file in snapshot.files()]
    matches = snapshot.match(["rate", "totals", "pay"], EVERYTHING, 100)
    return {
        "counts": (summary.files, summary.scopes, summary.edges),
        "files": snapshot.files(),
        "texts": snapshot.texts(paths),
        "skipped": snapshot.skipped(),
        "scopes": scopes,
        "named": snapshot.find(Selection(names=["rate", "pay"])),
        "children": snapshot.find(Selection(parent_ids=every)),
        "edges": set(snapshot.all_edges()),
        "callers": snapshot.edges(every, "in", ["calls", "imports"]),
        "sites": snapshot.sites_in(every),
        "candidates": snapshot.sites_named(["rate", "total"]),
        "imports": snapshot.imports(None),
        "degrees": snapshot.in_degrees(every),
        "uses": snapshot.uses_from([file.path for file in snapshot.files()]),
        "central": snapshot.most_used(3),
        "scores": {scope.id: round(score, 8) for scope, score in matches},
    }


@pytest.mark.parametrize("seed", range(2))
def test_after_any_changes_it_equals_a_fresh_build_and_old_snapshots_stay(serve, tmp_path, seed):
    chance = random.Random(seed)
    files = {path: chance.choice(texts) for path, texts in CHOICES.items() if path[0] != "."}
    project = Project(tmp_path, files | {"always.txt": "kept"}).commit()
    store = serve(project.refresh().store)
    for _ in range(6):
        with store.snapshot() as earlier:
            before = everything(earlier)
            for _ in range(chance.randint(1, 3)):
                change_at_random(project, chance)
            store = serve(project.refresh().store)
            assert everything(earlier) == before
        with store.snapshot() as now, project.snapshot(home=tmp_path / "fresh") as fresh:
            assert everything(now) == everything(fresh)
        shutil.rmtree(tmp_path / "fresh")


def implementers(count):
    """Classes that each implement and call one method, and one caller that knows its class."""
    classes = "".join(
        f"class C{n}(Base):\n    def run(self, other: Base):\n        other.run(self)\n"
        for n in range(count)
    )
    return {
        "base.py": "class Base:\n    def run(self, other): ...\n",
        "many.py": f"from base import Base\n{classes}",
        "one.py": "from many import C0\nclass D(C0):\n    def run(self, other): ...\n"
        "def narrow(c: C0):\n    c.run(c)\n",
    }


def test_dispatch_is_derived_and_what_is_stored_grows_with_the_classes(
    serve, tmp_path, monkeypatch
):
    def pairs(*arguments):
        found = [edge for edge, _ in snapshot.edges(*arguments, ["calls"])]
        assert len(found) == len(set(found))
        return {(edge.source, edge.target) for edge in found if edge.certainty == "dispatch"}

    runs, inner = [f"many.py::C{n}.run" for n in range(30)], "one.py::D.run"
    expected = {(source, target) for source in runs for target in (*runs, inner)}
    expected.add(("one.py::narrow", inner))
    with serve(Project(tmp_path, implementers(30)).refresh().store).snapshot() as snapshot:
        every = ids(snapshot.find(EVERYTHING))
        assert pairs(every, "in") == pairs(every, "out") == expected
        assert pairs([inner], "in") == {pair for pair in expected if pair[1] == inner}
        assert pairs(["one.py::narrow"], "out") == {("one.py::narrow", inner)}
        edges = list(snapshot.all_edges())
        assert {(e.source, e.target) for e in edges if e.certainty == "dispatch"} == expected
        assert "runs_for" not in {edge.kind for edge in edges}
        assert snapshot.summary().edges < 7 * 30

        monkeypatch.setattr("sleuth.store.dispatch.MAX_PAIRS", 100)
        for direction in ("in", "out"):
            some = pairs(every, direction)
            assert some < expected
            assert len(some) <= 32
            assert list(map(set, zip(*some, strict=True))) == list(
                map(set, zip(*expected, strict=True))
            )


def test_an_index_of_another_content_version_is_read_only_when_any_will_do(tmp_path):
    folder = Project(tmp_path, {"a.py": "x = 1\n"}).refresh().store.folder
    assert list(SqliteStore(folder, None).manifest()) == ["a.py"]
    with pytest.raises(OtherFormatError):
        SqliteStore(folder, "another").manifest()
