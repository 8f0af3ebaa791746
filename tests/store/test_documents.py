from hypothesis import given
from hypothesis import strategies as st

from sleuth.graph import Scope
from sleuth.store.documents import GIST_WORDS, documents, gist
from sleuth.words import terms


def scope(name, kind, start, end, parent=None):
    id = f"web/a.py::{name}" if name else "web/a.py"
    return Scope(id, name.rpartition(".")[2], name, kind, "web/a.py", start, end, "python", parent)


def test_a_body_is_the_scopes_own_lines_and_its_fields():
    text = "first\nLIMIT\nclass_line\nfield\nmethod_line\nlast\n"
    module, constant, door, _, method = documents(
        [
            scope("", "module", 1, 6),
            scope("LIMIT", "variable", 2, 2, "web/a.py"),
            scope("Door", "class", 3, 5, "web/a.py"),
            scope("Door.field", "variable", 4, 4, "web/a.py::Door"),
            scope("Door.openWide", "method", 5, 5, "web/a.py::Door"),
        ],
        text,
    )
    assert (module.body, constant.body) == ("first last", "limit")
    assert door.body == "class line classline field"
    assert (method.name, method.path) == ("open wide openwide", "web a door")


LETTERS = "abAB1_ .\n\x1céÉИжि注文—ß\u2028ё\u0301\u00adﬁＡςก\u0e31İ"


@given(st.text(st.sampled_from(LETTERS), max_size=30))
def test_a_body_has_the_terms_that_a_question_would(text):
    [document] = documents([scope("", "module", 1, 40)], text)
    assert document.body.split() == terms(text).split()


def test_a_gist_is_short():
    assert len(gist(scope("f", "function", 1, 99), ["one two"] * 99).split()) == GIST_WORDS
