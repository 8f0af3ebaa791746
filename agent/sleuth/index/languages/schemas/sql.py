"""What `CREATE` statements define, and the tables and routines that any statement names.

Only what the dialects share is read. A name is matched in any case, and without its schema.
"""

import re

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.schemas.reader import SchemaReader

_KINDS: dict[str, ScopeKind] = {
    "table": "class", "view": "class", "function": "function", "procedure": "function",
    "proc": "function", "trigger": "function", "aggregate": "function", "type": "type",
    "domain": "type", "index": "variable", "sequence": "variable",
}  # fmt: skip
_BEFORE_TABLE = {"from", "join", "into", "update", "references", "table", "view", "truncate"}
_BEFORE_ROUTINE = {"call", "exec", "execute"}
_FILLERS = {"if", "not", "exists", "only", "concurrently", "lateral"}
_CONSTRAINTS = {
    "constraint",
    "primary",
    "foreign",
    "unique",
    "check",
    "exclude",
    "like",
    "fulltext",
}
_MAX_MODIFIERS = 12
_NAME = re.compile(r"""[^\W\d]|["`\[].""")


class SqlReader(SchemaReader):
    token = re.compile(
        r"(?P<comment>--.*|/\*[\s\S]*?(?:\*/|\Z)|^# .*|(?<=stdin;)\n[\s\S]*?(?:\n\\\.$|\Z))"
        r"|'(?:[^'\\]|\\'(?![,);\s])|\\[^']|\\)*+'?"
        r'|"[^"\n]*"|`[^`\n]*`|(?<![\w\]])\[[^\W\d][\w ]*\]|\$\w*\$|[@#]*\w+|\S',
        re.MULTILINE,
    )

    def read_file(self) -> None:
        self.definitions[0].stars = (self.add(f.Package("")),)
        self._lower = [token.lower() for token in self.tokens] + ["", ""]
        at = 0
        while at < len(self.tokens):
            last = self._statement_end(at)
            if not (self._lower[at] == "create" and self._create(at, last)):
                self._uses_in(at, last)
            at = last + 1

    def _statement_end(self, first: int) -> int:
        """A `;` inside `$$ … $$` or `BEGIN … END` ends nothing, and some scripts have none."""
        words, quote, depth = self._lower, "", 0
        for at in range(first, len(self.tokens)):
            word = words[at]
            if word[0] == "$" == word[-1] and len(word) > 1 and words[at - 1] != "delimiter":
                if quote == word or (not quote and words[at - 1] in ("as", "do")):
                    quote = "" if quote else word
                elif not quote:
                    return at
            elif quote:
                continue
            elif word == "go" and self.line(at) > self.line(max(at - 1, 0)):
                return max(at - 1, first)
            elif word in ("begin", "case") and words[first] == "create" and words[at - 1] != "end":
                depth += not words[at + 1].startswith("tran")
            elif word == "end" and words[at + 1] not in ("if", "loop", "while", "repeat"):
                depth -= 1
            elif depth <= 0 and (word == ";" or (word == "create" and at > first)):
                return at - (word != ";")
        return len(self.tokens) - 1

    def _name_at(self, at: int) -> int:
        """The position of the last step of the name that starts here."""
        while self._lower[min(at, len(self.tokens))] in _FILLERS:
            at += 1
        while self.word(at + 1) == ".":
            at += 2
        return at

    def _plain(self, at: int) -> str:
        return self.word(at).strip('"`[]') if _NAME.match(self.word(at)) else ""

    def _create(self, first: int, last: int) -> bool:
        head = self._lower[first : min(first + _MAX_MODIFIERS, last)]
        word = next((word for word in head if word in _KINDS), None)
        if word is None:
            return False
        at = self._name_at(first + head.index(word) + 1)
        if not (name := self._plain(at)) or name.lower() == "on" or at > last:
            return False
        role = f.FUNCTION if _KINDS[word] == "function" else f.NAMESPACE
        index = self.declare(_KINDS[word], name, first, last, role)
        self.publish("", name.lower() + ("()" if role == f.FUNCTION else ""), self.ref(index))
        with self.inside(index):
            if word in ("index", "trigger") and "on" in self._lower[at:last]:
                self._refer(self._lower.index("on", at) + 1)
            if word == "table" and self.word(at + 1) == "(":
                self._columns(at + 2, self.end_of(at + 1))
            self._uses_in(at + 1, last)
        return True

    def _columns(self, at: int, end: int) -> None:
        while at < end:
            stop, word = self.find((",",), at, end), self._lower[at]
            is_index = word in ("key", "index") and "(" in (self.word(at + 1), self.word(at + 2))
            if word not in _CONSTRAINTS and not is_index:
                self.declare("variable", self._plain(at), at, stop - 1)
                self._refer(at + 1)  # its type
            at = stop + 1

    def _refer(self, at: int) -> None:
        at = self._name_at(at)
        if name := self._plain(at).lower():
            self.use(f.READS, self.add(f.Free(0, name, True)), self.line(at))

    def _uses_in(self, first: int, last: int) -> None:
        words = self._lower
        only_names = words[first] in ("drop", "grant", "revoke", "comment") or (
            words[first] == "alter" and words[first + 1] != "table"
        )
        for at in range(first, last + 1):
            if words[at] in _BEFORE_TABLE:
                self._refer(at + 1)
            elif words[at] in _BEFORE_ROUTINE:
                self._call(self._name_at(at + 1), f.CALLS)
            elif words[at + 1] == "(":
                self._call(at, f.READS if only_names else f.CALLS)

    def _call(self, at: int, how: int) -> None:
        if name := self._plain(at).lower():
            routine = self.add(f.Free(0, f"{name}()", True))
            self.use(how, self.add(f.Call(routine)) if how == f.CALLS else routine, self.line(at))
