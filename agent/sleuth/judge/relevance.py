"""How much a block of evidence has to do with the question, from its words alone."""

import snowballstemmer

from sleuth.query.render.blocks import Block
from sleuth.words import STOP_WORDS, words

_STEM_CREDIT = 0.8
_NAME_BONUS = 0.3
_FILTER_BONUS = 0.1


class Relevance:
    def __init__(self, question: str) -> None:
        self._stemmer = snowballstemmer.stemmer("english")
        self._asked = set(words(question)) - STOP_WORDS

    def __call__(self, block: Block, text: str) -> float:
        """From 0 to 1: coverage of the question, raised by the name and the query's filters."""
        name = block.scope.qualified_name if block.scope else block.title
        score = self._coverage(self._asked, f"{name} {text}")
        score += _NAME_BONUS * bool(self._coverage(self._asked, block.title.partition(" ")[2]))
        wanted = set(words(block.filter_words))
        score += _FILTER_BONUS * self._coverage(wanted, f"{block.file} {name} {block.title} {text}")
        return min(1.0, score)

    def _coverage(self, wanted: set[str], text: str) -> float:
        if not wanted:
            return 0.0
        present = set(words(" ".join(set(text.split()))))  # code repeats itself
        stems = set(self._stemmer.stemWords(present))
        credit = sum(
            1.0 if word in present else _STEM_CREDIT * (self._stemmer.stemWord(word) in stems)
            for word in wanted
        )
        return credit / len(wanted)
