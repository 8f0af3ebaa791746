"""A first look at a repository."""

from collections import Counter
from collections.abc import Iterable

from sleuth.query.corpus import Corpus
from sleuth.query.rows import Overview
from sleuth.store.protocol import Selection

LISTED = 12
_ENTRY_NAMES = ("main", "__main__", "cli", "manage", "wsgi", "asgi", "create_app", "server")
_ENTRY_FILES = ("__init__.py", "index.ts", "index.js", "lib.rs")


def languages(corpus: Corpus) -> dict[str, int]:
    return _commonest(file.language for file in corpus.files.values())


def folders(corpus: Corpus) -> dict[str, int]:
    return _commonest("/".join(path.split("/")[:-1][:2]) or "." for path in corpus.files)


def overview(corpus: Corpus) -> Overview:
    """Entry points are a guess from conventional names; central scopes are the most used."""
    snapshot = corpus.snapshot
    kinds = ("module", "function", "method")
    roots = [path for path in corpus.files if path.rpartition("/")[2] in _ENTRY_FILES]
    entries = snapshot.find(Selection(names=_ENTRY_NAMES, kinds=kinds, is_test=False))
    entries.sort(key=lambda scope: scope.file.count("/"))
    modules = snapshot.find(Selection(ids=roots, is_test=False))
    modules = sorted(modules, key=lambda scope: scope.file.count("/"))[:3]
    central = [scope for scope, _ in snapshot.most_used(LISTED)]
    entry_points = list(dict.fromkeys(modules + entries))[:LISTED]
    return Overview(languages(corpus), folders(corpus), entry_points, central)


def _commonest(values: Iterable[str]) -> dict[str, int]:
    return dict(Counter(values).most_common(2 * LISTED))
