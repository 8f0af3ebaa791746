"""Checks what a text from elsewhere says of files: their paths, their lines and their code."""

import re
from collections.abc import Iterator
from posixpath import join, normpath
from urllib.parse import unquote

from sleuth.judge.markdown import CODE_SPAN, FENCE, FILLER
from sleuth.judge.names import DENIAL, PROSE_FILES, prose_of
from sleuth.judge.references import is_file
from sleuth.judge.statements import Statement
from sleuth.query.clipping import clip
from sleuth.query.corpus import Corpus
from sleuth.store.protocol import Selection
from sleuth.words import identifiers

_LINK = re.compile(r"\]\((?![a-z]+:|//|#)([^()\s#?]+)[^()\s]*\)")
_PATH = re.compile(r"(?<![\w./~$:<>{}*\\-])(?:\./)?\w[\w.-]*(?:/[\w.-]+)*\.\w+(?![\w/*<{])")
_FOLDER = re.compile(r"`(([\w.-]+)/(?:[\w.-]+/)+)`")
_EXAMPLE = re.compile(r"^(?:\./)?\w\.\w+$|path/to/|\b(?:foo|my_\w+|your_\w+)\.")
_NOT_SOURCE = re.compile(r"(?:ba|z)?sh|shell|console|text|txt|diff|output|mermaid|log|pycon|http")
_DEFINITION = re.compile(r"\b(?:def|func|function|fn|class)\s+(?:\([^()]*\)\s*)?(\w+)")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|/\*|--)(?: .*|$)")
_OMISSION = re.compile(r"\.\.\.|…")
_SOURCE_ENDINGS = (".c", ".cpp", ".cs", ".go", ".java", ".kt", ".php", ".py", ".rb", ".rs", ".ts")


def missing_files(statement: Statement, corpus: Corpus, folder: str) -> Iterator[str]:
    """Links may be relative to `folder`. A file that the index skipped is not missing."""
    prose = prose_of(statement)
    links = [unquote(target) for target in _LINK.findall(CODE_SPAN.sub("", prose))]
    paths = [] if DENIAL.search(prose) else _PATH.findall(_LINK.sub("", prose))
    # A bare `config.json` is often the reader's own, and a bare llama.cpp is a product.
    paths = [p for p in paths if "/" in p or (p.endswith(_SOURCE_ENDINGS) and f"`{p}`" in prose)]
    paths = [p for p in paths if is_file(p, lambda _: False) and not _EXAMPLE.search(p)]
    tops = {path.partition("/")[0] for path in corpus.files}
    paths += [match[1] for match in _FOLDER.finditer(prose) if match[2] in tops]
    for path in [*links, *paths]:
        places = {normpath(join(folder, path)), normpath(path.lstrip("/") or ".")}
        skipped = (f"{skip.file.rstrip('/')}/" for skip in corpus.snapshot.skipped())
        if not any(map(corpus.paths, places)) and not any(
            f"{place}/".startswith(skip) for skip in skipped for place in places
        ):
            yield path


def misquoted(statement: Statement, corpus: Corpus) -> Iterator[str]:
    """The first line of each block of code that is not in the files that it is said to be from.

    A block is a quotation if it is cited, follows a file's name and a colon, or defines one of
    our own names. Any other block may be an example of use.
    """
    cited = {each.file for each in statement.citations if each.file and each.verified}
    if statement.borrowed:
        cited = set()
    lead_in = prose_of(statement).partition(FILLER)[0].strip()
    for name in _PATH.findall(lead_in) if lead_in.endswith(":") else ():
        cited |= {path for path in corpus.paths_ending(name) if not path.endswith(PROSE_FILES)}
    for fence in FENCE.finditer(statement.text):
        opening, *lines = fence[0].strip().split("\n")
        code = [_COMMENT.sub("", line) for line in lines if not re.match(r"\s*(```|~~~)", line)]
        if _NOT_SOURCE.fullmatch(opening.strip("`~ ")):
            continue
        files = cited or _defining(next(filter(str.strip, code), ""), corpus)
        source = "\n".join(_bare("\n".join(corpus.lines(file))) for file in files)
        for line in code if files else ():
            if any(len(part) > 3 and part not in source for part in _OMISSION.split(_bare(line))):
                yield clip(line.strip(), 80)
                break


def moved_name(statement: Statement, corpus: Corpus) -> str | None:
    """Why its lines seem to be out of date: they hold none of its names, and their file does."""
    names = {re.split(r"\.|::", name)[-1] for name in identifiers(prose_of(statement))}
    cited = [each for each in statement.citations if each.verified and each.file]
    held = set(re.findall(r"\w+", " ".join(f"{each.within} {each.text}" for each in cited)))
    if statement.borrowed or names & held:
        return None
    for each in cited:
        for scope in corpus.scopes_in(each.file or ""):
            if scope.name in names and scope.kind != "module":
                place = f"{scope.file}:{scope.start_line}"
                return f"`{scope.name}` is at {place}, and not in {each.label}."
    return None


def _defining(line: str, corpus: Corpus) -> set[str]:
    """The file that defines what this line does, if only one does and the name is distinctive."""
    match = _DEFINITION.search(line)
    if not match or not identifiers(match[1]):
        return set()
    scopes = corpus.snapshot.find(Selection(names=[match[1]], is_test=False))
    return {scopes[0].file} if len(scopes) == 1 else set()


def _bare(code: str) -> str:
    """Without what a formatter may change."""
    return re.sub(r"[\s,;]+", "", code).replace("'", '"')
