"""The names by which Python and its templates reach each other."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from sleuth.index.linking.finder import files_ending
from sleuth.index.linking.repository import Repository

if TYPE_CHECKING:
    from sleuth.index.languages.namespaces import PackageSearch

TEMPLATE = "template:"
"""Starts the name of a module that is a template, as in `template:shop/cart.html`."""

_REGISTERS = re.compile(
    r"(?:register\.(?:filter|(?:simple_|simple_block_)?tag|(?P<inclusion>inclusion_tag))"
    r"|\w+\.(?:app_)?template_(?:filter|global|test))\b"
    r"""(?:.*\bname ?= ?["'](?P<named>\w+)|\(["'](?P<first>\w+)["'])?"""
)


def find_template(module: str, importer: str, repository: Repository) -> str | None:
    """The nearest one with that name below a folder of templates, or else below any folder."""
    name = module.removeprefix(TEMPLATE).lstrip("./")
    found = files_ending(name, importer, repository)
    rooted = (path for path in found if path.removesuffix(name).endswith(("templates/", "jinja2/")))
    return next(rooted, None) or next((path for path in found if "templates/" not in path), None)


def library(name: str) -> str:
    """The package of what `{% load name %}` brings. With no name, what every template sees."""
    return f"<template library {name}>".replace(".", "/")


def publish_registered(builder: "PackageSearch", index: int, decorators: Iterable[str]) -> None:
    """Publishes a function that a decorator makes a filter, a tag or a global of templates."""
    for match in filter(None, map(_REGISTERS.match, decorators)):
        name = match["named"] or (not match["inclusion"] and match["first"])
        module = builder.path.partition("templatetags/")[2].removesuffix(".py")
        builder.publish(
            library(module), name or builder.definitions[index].name, builder.ref(index)
        )
