"""PHP's files share one set of namespaces."""

from sleuth.index.languages.php.finder import PhpFinder
from sleuth.index.linking.global_names import GlobalNames
from sleuth.index.linking.resolver import Rules

RULES = Rules(PhpFinder(), names=GlobalNames)
