"""A pytest plugin that records which functions call which, and which each test runs.

    PYTHONPATH=eval/graph TRACE_FILE=trace.json pytest -p trace_calls

A function is its file, relative to the working folder, and its first line.
"""

import json
import os
import sys
import threading
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

import pytest

_ROOT = os.getcwd() + os.sep  # noqa: PTH109
_calls: set[tuple[CodeType, CodeType]] = set()
_tests: dict[CodeType, set[CodeType]] = {}


def _place(code: CodeType) -> tuple[str, int, str]:
    return code.co_filename.removeprefix(_ROOT), code.co_firstlineno, code.co_name


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any) -> Iterator[None]:
    function = getattr(item, "function", None)
    ran = _tests.setdefault(function.__code__, set()) if function else set()

    def record(frame: FrameType, event: str, _: object) -> None:
        if frame.f_code.co_filename.startswith(_ROOT):
            ran.add(frame.f_code)
            caller = frame.f_back
            if caller and caller.f_code.co_filename.startswith(_ROOT):
                _calls.add((caller.f_code, frame.f_code))

    threading.settrace(record)
    sys.settrace(record)
    yield
    sys.settrace(None)


def pytest_sessionfinish() -> None:
    calls = [(_place(caller), _place(callee)) for caller, callee in _calls]
    tests = [(_place(test), [*map(_place, ran)]) for test, ran in _tests.items()]
    with open(os.environ["TRACE_FILE"], "w") as file:  # noqa: PTH123
        json.dump({"calls": calls, "tests": tests}, file)
