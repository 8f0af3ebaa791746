"""Which human language a text is in, how to search by it, and whether the code speaks it."""

# ruff: noqa: RUF001

import re
from dataclasses import dataclass
from functools import cached_property

import snowballstemmer

from sleuth.store.protocol import Selection, Snapshot
from sleuth.words import STOP_WORDS, Prefix, identifiers, is_unspaced, query_terms, words

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MAX_PROBES = 16
_CODE = Selection(kinds=("class", "interface", "enum", "type", "function", "method"), is_test=False)
_QUOTED = re.compile(r"""`[^`\n]*`|"[^"\n]*"|\u201c[^\u201d\n]*\u201d|(?<!\w)'[^'\n]*'(?!\w)""")


@dataclass(frozen=True)
class Language:
    name: str
    letters: str = ""
    """A class of the characters that give it away. Empty if it has the Latin script."""
    stop_text: str = ""

    @cached_property
    def stop_words(self) -> set[str]:
        return set(words(self.stop_text))

    def stem(self, word: str) -> str:
        """The start that the forms of a word share."""
        algorithm = self.name.lower()
        if algorithm in snowballstemmer.algorithms():
            length = len(snowballstemmer.stemmer(algorithm).stemWord(word))
        else:
            length = len(word) - 2
        return word[: max(length, 3 if self.letters else 4)]


# The first that fits is taken, so a language stands before the one whose script it extends.
LANGUAGES = (
    Language("Ukrainian", "іїєґ", "як де що чому коли який яка які це для при чи не на в у з і"),
    Language(
        "Russian",
        "а-я",
        "как где что почему когда какой какая какое какие кто зачем это для при ли не на в с и"
        " по из к о от а или если",
    ),
    Language("Japanese", "\u3040-\u30ff"),
    Language("Korean", "\uac00-\ud7af"),
    Language("Chinese", "\u3400-\u9fff"),
    Language("Greek", "α-ω", "πώς πού τι γιατί πότε ο η το τα οι του της των και σε με για από"),
    Language("Persian", "پچژگکی", "چگونه کجا چه چرا در از به را که با این است"),
    Language("Arabic", "\u0621-\u064a", "كيف أين ما ماذا لماذا متى في من على إلى هل يتم"),
    Language("Hebrew", "\u05d0-\u05ea", "איך איפה מה למה מתי את של על עם"),
    Language("Hindi", "\u0900-\u097f", "कैसे कहाँ क्या क्यों कब है हैं का की के को में से और"),
    Language("Thai", "\u0e01-\u0e5b"),
    Language(
        "German",
        stop_text="wie wo warum wann welche welcher welches wer wird werden ist sind der die das"
        " den dem des ein eine einen einer und oder nicht mit von für auf bei zum zur im wenn",
    ),
    Language(
        "Spanish",
        stop_text="cómo dónde qué cuál cuáles cuándo quién como donde que el la los las un una del"
        " de en se es está son y por para con al cuando",
    ),
    Language(
        "Portuguese",
        stop_text="como onde que qual quais quando quem o os um uma da dos das de em na é são está"
        " e por para com ao não se",
    ),
    Language(
        "French",
        stop_text="comment où quel quelle quels quelles pourquoi quand qui que est sont le la les"
        " un une des du de et ou dans pour avec sur au il elle ce cette pas se",
    ),
    Language(
        "Italian",
        stop_text="come dove cosa quale quali perché quando chi che il lo la gli le un una del"
        " della dei di è sono viene vengono e per con nel nella si",
    ),
    Language(
        "Dutch",
        stop_text="hoe waar wat waarom wanneer welke wie wordt worden zijn de het een en niet met"
        " van voor op bij",
    ),
    Language(
        "Polish",
        stop_text="jak gdzie co dlaczego kiedy który która które czy jest są się nie na w z dla",
    ),
    Language(
        "Turkish",
        stop_text="nasıl nerede ne neden hangi kim bir bu ve veya ile için mi mı",
    ),
)  # fmt: skip


def language_of(text: str) -> Language | None:
    """None for English, and where too little is said to tell. Names and quotations do not count."""
    prose = _prose(text)
    english = sum(word in STOP_WORDS for word in prose)
    is_ascii = all(map(str.isascii, prose))
    for language in () if is_ascii else LANGUAGES:
        if language.letters and re.search(f"[{language.letters}]", " ".join(prose)):
            foreign = sum(len(word) > 1 and not word.isascii() for word in prose)
            return language if foreign > english else None
    latin = [language for language in LANGUAGES if not language.letters]
    shared = {language: language.stop_words.intersection(prose) for language in latin}
    best = max(latin, key=lambda language: len(shared[language]))
    found = shared[best]
    # A few such words may be names in the code, as `comment`, `os` and `el` are.
    is_telling = not is_ascii or (len(found) > 1 and max(map(len, found)) > 2)
    return best if len(found) > english and is_telling else None


def search_terms(text: str) -> list[str]:
    """`query_terms`, with each word of another language also as the start of its other forms.

    A store stems only English. Stemming the question alone costs an index nothing, and needs no
    guess at the language of each comment.
    """
    terms = query_terms(text)
    if (language := language_of(text)) is None:
        # An English question may still hold a word from the comments.
        own = [(term, language_of(term)) for term in terms if not term.isascii()]
        return terms + _stems([(word, found) for word, found in own if found])
    stop_words = language.stop_words
    terms = [term for term in terms if term not in stop_words] or terms
    return terms + _stems([(word, language) for word in _content(text, language)])


def foreign_language(text: str, snapshot: Snapshot) -> str | None:
    """The name of the text's language, if that is not English and the code lacks its words."""
    if (language := language_of(text)) is None:
        return None
    probes = _content(text, language)[:_MAX_PROBES]
    found = sum(
        bool(snapshot.match([word, *_stems([(word, language)])], _CODE, 1)) for word in probes
    )
    # In an unspaced script, about half of the pairs of letters span two words.
    enough = len(probes) / (4 if any(map(is_unspaced, probes)) else 2)
    return language.name if probes and found <= enough else None


def _prose(text: str) -> list[str]:
    text = _QUOTED.sub(" ", text)
    for name in sorted(identifiers(text)[:_MAX_PROBES], key=len, reverse=True):
        text = text.replace(name, " ")
    return [word for word in words(text) if not word.isdigit()]


def _content(text: str, language: Language) -> list[str]:
    """The words that carry its meaning. Beside another script, Latin ones are names."""
    stop_words = language.stop_words
    own = (word for word in _prose(text) if not (language.letters and word.isascii()))
    return [word for word in dict.fromkeys(own) if word not in stop_words and len(word) > 1]


def _stems(pairs: list[tuple[str, Language]]) -> list[str]:
    stems = (of.stem(word) for word, of in pairs if len(word) > 3 and not is_unspaced(word))
    # A store splits a word at a vowel sign, and only one piece can be a prefix.
    return [Prefix(stem) if stem.isalpha() else stem for stem in dict.fromkeys(stems)]
