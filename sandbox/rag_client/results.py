"""Rows, and the list-like results that hold them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rag_client.wire import is_collection, wire

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

PRINTED_ROWS = 50


class Row:
    """A record from the host. `show` sends back its handle, never its content."""

    def __init__(self, data: dict[str, Any]) -> None:
        self._ref: int = data["ref"]
        self._is_brief = False
        """Whether `show` leaves out its source unless asked for it."""
        self._receipt: str | None = None

    def _key(self) -> object:
        return self._ref

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Row) and type(other) is type(self) and other._key() == self._key()

    def __hash__(self) -> int:
        return hash(self._key())


class Run:
    """A command that ran in the lab. The host shows it, whether or not the program asks."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.id: str = data["id"]
        self.exit_code: int = data["exit_code"]
        self.output: str = data["output"]
        self.notes: list[str] = data["notes"]

    def __repr__(self) -> str:
        return f"<run {self.id}, exit code {self.exit_code}>"


class Listing:
    """The reading half of a list, over the reply to a lookup that is sent on first use."""

    def __init__(self, message: dict[str, Any], build: Callable[[Any], Any]) -> None:
        self._message = message
        self._build = build
        self._ran = False
        self._items: list[Any] = []
        self._missing = 0
        self._has_more = False
        self._cut_notice = ""
        self._receipt: str | None = None

    def _run(self) -> None:
        if self._ran:
            return
        self._add_page(wire.request(self._message))
        self._ran = True

    def _run_to_end(self) -> None:
        self._run()
        while self._has_more:
            start = len(self._items)
            self._add_page(wire.request({"op": "rows", "receipt": self._receipt, "start": start}))

    def _add_page(self, reply: dict[str, Any]) -> None:
        self._items.extend([self._build(row) for row in reply["rows"]])
        self._missing = reply["total"] - len(self._items)
        self._receipt = reply["receipt"]
        self._has_more = self._missing > 0 and len(reply["rows"]) > 0
        if self._missing and not self._has_more:
            self._cut_notice = (
                f"[{self._receipt} is cut: the program sees the first {len(self._items)} "
                f"of {reply['total']} results, so a tally of them is too low. Narrow it.]"
            )

    def _rows(self) -> list[Any]:
        """The rows, for a program that may go on to treat them as all there are."""
        self._run_to_end()
        if self._cut_notice:
            print(self._cut_notice)
            self._cut_notice = ""
        return self._items

    def execute(self) -> list[Any]:
        return list(self._rows())

    def first(self) -> Any:
        self._run()
        return self._items[0] if self._items else None

    def index(self, item: object) -> int:
        return self._rows().index(item)

    def __len__(self) -> int:
        self._run()
        return len(self._items) + self._missing

    def __bool__(self) -> bool:
        return self.__len__() > 0

    def __iter__(self) -> Iterator[Any]:
        return iter(self._rows())

    def __reversed__(self) -> Iterator[Any]:
        return iter(self._rows()[::-1])

    def __getitem__(self, index: int | slice) -> Any:
        return self._rows()[index]

    def __contains__(self, item: object) -> bool:
        return item in self._rows()

    def __add__(self, other: Iterable[Any]) -> list[Any]:
        return self._rows() + _listed(other)

    def __radd__(self, other: Iterable[Any]) -> list[Any]:
        return _listed(other) + self._rows()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, (list, Listing)) and self._rows() == list(other)

    def __repr__(self) -> str:
        total = self.__len__()
        parts = [repr(row) for row in self._items[:PRINTED_ROWS]]
        if total > len(parts):
            parts.append(f"... {total - len(parts)} more, {total} in all")
        return "[" + ", ".join(parts) + "]"


class Results(Listing):
    """What `grep`, `files` and the like return. Once changed, it is no longer its receipt."""

    def __init__(self, message: dict[str, Any], build: Callable[[Any], Any]) -> None:
        Listing.__init__(self, message, build)
        self._run()

    def _edit(self) -> list[Any]:
        rows = self._rows()
        self._receipt = None
        return rows

    def count(self, item: object = None) -> int:
        return self.__len__() if item is None else self._rows().count(item)

    def limit(self, n: int) -> list[Any]:
        return self._rows()[:n]

    def copy(self) -> list[Any]:
        return self.execute()

    def sort(self, key: Any = None, reverse: bool = False) -> None:
        self._edit().sort(key=key, reverse=reverse)

    def reverse(self) -> None:
        self._edit().reverse()

    def append(self, item: object) -> None:
        self._edit().append(item)

    def extend(self, items: Iterable[Any]) -> None:
        self._edit().extend(list(items))

    def insert(self, index: int, item: object) -> None:
        self._edit().insert(index, item)

    def remove(self, item: object) -> None:
        self._edit().remove(item)

    def pop(self, index: int = -1) -> Any:
        return self._edit().pop(index)

    def __setitem__(self, index: int, item: object) -> None:
        self._edit()[index] = item


def _listed(other: Iterable[Any]) -> list[Any]:
    if not is_collection(other):
        raise TypeError("Only a list, a query or a result can be added to a result.")
    return list(other)
