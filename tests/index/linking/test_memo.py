"""An answer's reads reach every file that uses it, and only a lasting answer is shared."""

import pytest

from sleuth.index.linking.fingerprints import digest
from sleuth.index.linking.memo import MAX_DEPTH, Memo, TooDeepError


class Chain:
    """Each name reads itself and asks for the next. The last is the answer."""

    def __init__(self, following):
        self.memo, self.following, self.asked = Memo(), following, []

    def ask(self, name):
        return self.memo.ask(self._answer, name)

    def _answer(self, name):
        self.asked.append(name)
        self.memo.reads.append((str(name),))
        return self.ask(self.following[name]) if name in self.following else (name,)


def test_a_shared_answer_brings_all_its_reads_to_the_next_file():
    chain = Chain({"a": "b", "b": "c"})
    for _ in range(2):
        chain.memo.start()
        assert chain.ask("a") == ("c",)
        assert chain.memo.take_reads("z.py") == {digest((name,)) for name in "abc"}
    assert chain.asked == ["a", "b", "c"]
    assert chain.memo.take_reads("z.py") == set()


def test_what_a_file_reads_of_itself_stays_in_the_answers_that_others_share():
    chain = Chain({})
    chain.memo.reads += [("a.py", "f"), ("b.py", "g")]
    chain.ask("a.py")
    assert digest(("a.py", "f")) not in chain.memo.take_reads("a.py")
    chain.ask("a.py")
    assert chain.memo.take_reads("b.py") == {digest(("a.py",))}


def test_an_answer_that_met_a_cycle_lasts_for_one_file():
    chain = Chain({"a": "b", "b": "a"})
    for _ in range(2):
        chain.memo.start()
        assert chain.ask("a") == chain.ask("b") == ()
    assert chain.asked == ["a", "b", "a", "b"]


def test_a_question_that_is_given_up_keeps_its_reads_and_leaves_no_answer():
    chain = Chain({n: n + 1 for n in range(MAX_DEPTH)})
    with pytest.raises(TooDeepError):
        chain.ask(0)
    assert chain.memo.take_reads("z.py") == {digest((str(n),)) for n in range(MAX_DEPTH)}
    assert chain.ask(1) == (MAX_DEPTH,)


def test_an_answer_that_varies_hides_the_shared_one_until_the_next_file():
    memo, values = Memo(), iter(["shared", "passed"])

    def parameter():
        memo.marks |= {"a.py"}
        return (next(values),)

    assert memo.ask(parameter) == ("shared",)
    memo.start("a.py")
    assert memo.ask(parameter) == memo.ask(parameter) == ("passed",)
    memo.start()
    assert memo.ask(parameter) == ("shared",)
