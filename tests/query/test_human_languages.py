"""Questions and comments that are not in English."""

import pytest

from sleuth.query.bounds import Deadline
from sleuth.query.corpus import Corpus
from sleuth.query.naming import find_named
from sleuth.query.plans import Search
from sleuth.query.search import search
from sleuth.search.human_languages import MULTILINGUAL_MODEL, foreign_language, language_of
from sleuth.words import identifiers, terms
from tests.index.project import Project
from tests.store.test_conformance import serve  # noqa: F401 (a fixture: each store)

# A comment, and a word of it in another form.
INFLECTED = {
    "russian": ("Применяет скидку к заказу.", "скидка"),
    "russian_yo": ("Отправляет счёт.", "счета"),
    "ukrainian": ("Перевіряє наявність товарів.", "наявністю"),
    "greek": ("Υπολογίζει την έκπτωση.", "εκπτώσεις"),
    "german": ("Prüft die Rechnungen.", "Wo ist die Rechnung?"),
    "spanish": ("Calcula los impuestos.", "¿Dónde se calculan?"),
    "french": ("Envoie la livraison.", "Où sont les livraisons envoyées ?"),
    "polish": ("Zapisuje zamówienie.", "Gdzie są zamówienia?"),
    "hindi": ("किताबें खोजता है", "किताबों"),
    "arabic": ("يَحْسُبُ الضَّرِيبَةَ", "الضريبة"),
    "thai": ("คำนวณค่าจัดส่งสินค้า", "สินค้า"),
    "chinese": ("验证用户的密码", "密码在哪里验证"),
    "ligature": ("The ﬁnal ｗａｒｅｈｏｕｓｅ.", "warehouses"),
}
CODE = "".join(f'def {name}():\n    """{text}"""\n' for name, (text, _) in INFLECTED.items())
FILES = {
    "app.py": CODE + "class Auditor\u00eda: ...\nclass Cafe\u0301: ...\n",
    "locale/ru.po": 'msgid "Session"\nmsgstr "Подписывается сессия"\n',
    "tests/test_app.py": "def test_name():\n    'Подписывается сессия'\n",
}


@pytest.fixture(scope="module")
def snapshot(serve, tmp_path_factory):  # noqa: F811
    local = Project(tmp_path_factory.mktemp("languages"), FILES).refresh().store
    with serve(local).snapshot() as snapshot:
        yield snapshot


def searched(snapshot, text):
    return search(Corpus(snapshot), None, Search(text=text, mode="lexical"))


@pytest.mark.parametrize("name", INFLECTED)
def test_a_word_is_found_in_another_form(snapshot, name):
    ranked = searched(snapshot, INFLECTED[name][1])
    assert (ranked.hits[0].scope.name, ranked.notes) == (name, [])


def test_an_english_question_may_hold_a_word_of_the_comments(snapshot):
    assert searched(snapshot, "where is the скидка").hits[0].scope.name == "russian"


@pytest.mark.parametrize(
    ("question", "language"),
    [
        ("Как подписывается сессия?", "Russian"),
        ("Как работает send_file в Flask?", "Russian"),
        ("会话是如何签名的？", "Chinese"),
        ("セッションはどこで署名されますか", "Japanese"),
        ("세션은 어디에서 서명됩니까", "Korean"),
        ("Wie wird die Sitzung signiert?", "German"),
        ("Comment la session est-elle signée ?", "French"),
        ("Onde a sessão é assinada?", "Portuguese"),
    ],
)
def test_a_question_in_a_language_that_the_code_lacks_is_noted(snapshot, question, language):
    assert foreign_language(question, snapshot) == language
    [note] = searched(snapshot, question).notes
    assert language in note and MULTILINGUAL_MODEL in note


@pytest.mark.parametrize(
    "text",
    [
        "How is a comment parsed?",
        "os environ e",
        "die",
        "Where is 注文 used?",
        'Who raises "Неверный пароль или имя пользователя"?',
        "naïve datetime",
        "Who calls `получить_заказ`?",
        "",
    ],
)
def test_english_is_not_taken_for_another_language(text):
    assert language_of(text) is None


@pytest.mark.parametrize("name", ["Auditor\u00eda", "Auditori\u0301a", "Caf\u00e9", "Cafe\u0301"])
def test_a_name_is_found_however_its_accent_is_written(snapshot, name):
    found, note = find_named(snapshot, name, Deadline(10))
    assert ([scope.name[0] for scope in found], note) == ([name[0]], "")


def test_accents_split_neither_words_nor_names():
    assert terms("Auditori\u0301a STRASSE") == terms("auditor\u00eda Straße")
    assert identifiers("¿Quién llama a añadir_línea, o get_userの?") == ["añadir_línea", "get_user"]
