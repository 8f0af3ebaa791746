"""Python links by the general rules."""

from sleuth.index.languages.python.finder import PythonFinder
from sleuth.index.linking.resolver import Rules

RULES = Rules(
    PythonFinder(),
)
