"""What rewritten programs call in Monty, and stand-ins for its built-ins.

Monty ignores `__bool__` and `__len__`, and cannot call the host from code that a built-in calls,
such as a sort key. So these call the program's functions themselves, from plain loops.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rag_client.results import Listing, Results

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

_VALUES: Any = type({}.values())
_ITEMS: Any = type({}.items())
_held: list[object] = [None]


def ready(value: Any) -> Any:
    """Run a query now, because the operation that is about to read it could not."""
    if isinstance(value, Listing):
        value._run_to_end()
    return value


def all_ready(value: Any, depth: int = 4) -> Any:
    """The same for every query inside, before an operation such as `print` that reads them."""
    if depth and isinstance(value, (list, tuple, dict, _VALUES, _ITEMS)):
        for item in value.values() if isinstance(value, dict) else value:
            all_ready(item, depth - 1)
    return ready(value)


def truth(value: Any = False) -> bool:
    if value is True or value is False:
        return value
    if hasattr(value, "__bool__"):
        return bool(value.__bool__())
    if hasattr(value, "__len__"):
        return bool(value.__len__())
    return bool(value)


def hold(value: object) -> bool:
    """Test the left side of `and` or `or`, and keep it for `held`, which is called next."""
    result = truth(value)
    _held[0] = value
    return result


def held() -> object:
    return _held[0]


def predicate(test: Callable[[Any], object] | None) -> Callable[[Any], bool]:
    return truth if test is None else lambda item: truth(test(item))


def length(value: Any) -> int:
    size: int = value.__len__() if hasattr(value, "__len__") else len(value)
    return size


def any_true(values: Iterable[object]) -> bool:
    for value in values:  # noqa: SIM110 - Monty would run a generator expression to its end
        if truth(value):
            return True
    return False


def all_true(values: Iterable[object]) -> bool:
    for value in values:  # noqa: SIM110 - as above
        if not truth(value):
            return False
    return True


def matching(test: Callable[[Any], object] | None, values: Iterable[Any]) -> Iterator[Any]:
    passes = predicate(test)
    return iter([value for value in values if passes(value)])


def mapped(function: Callable[..., Any], *columns: Iterable[Any]) -> Iterator[Any]:
    return iter([function(*[ready(x) for x in row]) for row in zip(*columns)])  # noqa: B905


def ordered(values: Iterable[Any], key: Any = None, reverse: bool = False) -> list[Any]:
    items = list(values)
    if key is None:
        return sorted(items, reverse=reverse)
    keys = [key(item) for item in items]
    return [items[i] for i in sorted(range(len(items)), key=lambda i: keys[i], reverse=reverse)]


def sort_in_place(values: Any, key: Any = None, reverse: bool = False) -> None:
    items = values._edit() if isinstance(values, Results) else values
    if isinstance(items, list):
        items[:] = ordered(items, key, reverse)
    else:
        values.sort(key=key, reverse=reverse)


def smallest(*values: Any, key: Any = None, **options: Any) -> Any:
    return _extreme(min, values, key, options)


def largest(*values: Any, key: Any = None, **options: Any) -> Any:
    return _extreme(max, values, key, options)


def _extreme(pick: Any, values: tuple[Any, ...], key: Any, options: dict[str, Any]) -> Any:
    items = list(values[0] if len(values) == 1 else values)
    if key is None or not items:
        return pick(items, **options)
    keys = [key(item) for item in items]
    return items[pick(range(len(items)), key=lambda i: keys[i])]


def backwards(values: Any) -> Any:
    return values.__reversed__() if isinstance(values, Listing) else reversed(values)


def leave(status: object = None) -> None:
    raise SystemExit(str(status)) if status else SystemExit()
