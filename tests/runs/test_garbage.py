"""What a request reads is freed when it ends, and does not wait for Python's collector."""

import gc

import pytest

from sleuth.graph import File
from sleuth.query.corpus import Corpus
from sleuth.query.host import QueryHost
from sleuth.search.ranking import Ranker
from tests.http.harness import until
from tests.research.test_deep import Team
from tests.scripted import ANSWER, PROGRAM, Script


def holders():
    def holds_files(found):
        return type(found) is dict and any(type(value) is File for value in found.values())

    kinds = Corpus, QueryHost, Ranker
    return sum(type(found) in kinds or holds_files(found) for found in gc.get_objects())


@pytest.mark.parametrize(
    ("model", "use"),
    [
        (Script, lambda sleuth: sleuth.search("tax")),
        (Script, lambda sleuth: sleuth.query('show(rag.scope().search("tax"))\nrag.read("no")')),
        (lambda: Script(PROGRAM, "<code>x(</code>", ANSWER), lambda sleuth: sleuth.ask("Tax?")),
        (Team, lambda sleuth: sleuth.ask("Tax?", deep=True)),
    ],
    ids=["search", "query", "ask", "deep"],
)
def test_no_cycle_holds_the_index(scripted, model, use):
    sleuth = scripted(model())
    sleuth.index()
    gc.collect()
    gc.disable()
    try:
        before = holders()
        use(sleuth)
        until(lambda: holders() <= before)  # a thread may still be leaving its last call
    finally:
        gc.enable()
