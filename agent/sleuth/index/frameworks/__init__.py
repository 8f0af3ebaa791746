"""What frameworks do that no language's rules can see. Each module is a table named `RULES`."""

from functools import cache
from importlib import import_module

from sleuth.index.linking.shapes import Table

FRAMEWORKS = {
    "python": ("python", "django", "celery", "flask", "fastapi", "sqlalchemy"),
    "javascript": ("node", "angular", "react", "express", "nestjs"),
    "go": ("go",),
    "jvm": ("spring",),
    "csharp": ("aspnet",),
    "ruby": ("rails",),
    "php": ("laravel",),
    "rust": ("rust",),
}
"""By family of languages, the modules of this package that apply to it."""


@cache
def table_of(family: str) -> Table:
    modules = (import_module(f"{__name__}.{name}") for name in FRAMEWORKS.get(family, ()))
    return Table(rule for module in modules for rule in module.RULES)
