"""TypeScript and JavaScript link by the general rules."""

from sleuth.index.languages.typescript.finder import NodeFinder
from sleuth.index.linking.resolver import Rules

RULES = Rules(
    NodeFinder(),
)
