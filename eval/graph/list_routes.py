"""Prints the routes that a Python application really has. Run it with the application's Python.

    python list_routes.py django SETTINGS_MODULE
    python list_routes.py flask MODULE:APP
    python list_routes.py fastapi MODULE:APP

Routes that a dependency declares, such as Django's admin or Flask's static files, are left out.
"""

import os
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any

Route = tuple[str, str]


def django(settings: str) -> Iterator[Route]:
    os.environ["DJANGO_SETTINGS_MODULE"] = settings
    import_module("django").setup()
    yield from _patterns(import_module("django.urls").get_resolver().url_patterns, "/")


def _patterns(patterns: list[Any], prefix: str) -> Iterator[Route]:
    """Django does not know which methods a function accepts."""
    for pattern in patterns:
        path = prefix + str(pattern.pattern).removeprefix("^")
        if not hasattr(pattern, "url_patterns"):
            yield "ANY", path
        elif pattern.app_name != "admin":
            yield from _patterns(pattern.url_patterns, path)


def _application(name: str) -> Any:
    module, _, variable = name.partition(":")
    return getattr(import_module(module), variable)


def flask(name: str) -> Iterator[Route]:
    for rule in _application(name).url_map.iter_rules():
        if not rule.endpoint.endswith("static"):
            yield from ((method, rule.rule) for method in rule.methods)


def fastapi(name: str) -> Iterator[Route]:
    for path, methods in _application(name).openapi()["paths"].items():
        yield from ((method.upper(), path) for method in methods)


if __name__ == "__main__":
    sys.path[0] = "."
    lister = {"django": django, "flask": flask, "fastapi": fastapi}[sys.argv[1]]
    for route in lister(sys.argv[2]):
        print(*route)
