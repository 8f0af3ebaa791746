"""What a file's path, or a glance at its text, says about it."""

import re
from posixpath import basename

_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:"
    r"(?i:tests?|spec|e2e|cypress|testdata|test[-_]?suite|unit_?tests?|__(?:tests?|mocks)__)"
    r"|[^/]+[-_]tests|integration_test"
    r"|[^/]+\.(?:[A-Z]\w*)?(?:Tests?|Specs)"  # a .NET project: Shop.UnitTests
    r"|src/(?:[a-z]\w*Test|testFixtures)"  # a Gradle source set: src/androidTest
    r")/"
)
_TEST_FILE = re.compile(
    r"(?:test_.*|.*_tests?|tests|conftest)\.(?:pyi?|ipynb)"
    r"|(?:.*[._-](?:test|spec)|.*\.(?:test-d|cy)|tests?)\.[cm]?[jt]sx?"
    r"|.*_test\.go"
    r"|(?:.*_)?tests?\.rs"
    r"|(?:Test[A-Z]\w*|\w+(?:Tests?|TestCase)|\w*[a-z0-9]IT)\.(?:java|kts?|cs|php|scala|swift)"
    r"|\w+(?:Spec|Suite)\.(?:kt|scala|swift)"
    r"|.*_(?:test|spec)\.(?:dart|lua|sh)|.*\.tftest\.hcl"
    r"|(?:test_.*|.*_(?:test|spec)|spec_helper)\.rb"
    r"|(?:test[-_].*|tests?|.*[-_.](?:unit)?tests?|\w+Tests?)\.(?:c|cc|cpp|cxx|h|hh|hpp)"
)
_PRODUCTION = re.compile(r"(?:^|/)src/(?:main|[a-z]\w*Main)/")
_NAMED_FOR_ITS_SUBJECT = re.compile(
    r"(?:.*_tests?|test_.*)\.py|\w+\.(?:java|kts?|cs|php|scala|swift)"
)
"""Names that an A/B test or a blood test has as well."""
_HOLDS_TESTS = re.compile(
    r"def +test|class +Test|Test(?:Case|Base|Mixin)|unittest|doctest|^[ \t]*assert\b|\bassert[A-Z]"
    r"|(?i:py|ko|scala|xc)test|(?i:[jnxm]|php)unit|testng|kotlin\.test|import Testing|\bAssert\."
    r"|@\w*Test\b|\[(?:Test\w*|Fact|Theory)\b|(?:void|fun|func|function) +test"
    r"|^[ \t]*(?:it|test|describe)\(|(?:extends|:) +\w*(?:Tests?|Spec|Suite)\b",
    re.MULTILINE,
)

_LOCK_FILE = re.compile(
    r".*\.(?:lock|lockb|lockfile)|.*[-.]lock\.(?:json|ya?ml|hcl)|npm-shrinkwrap\.json"
    r"|go(?:\.work)?\.sum|pylock(?:\..+)?\.toml|Package\.resolved"
)
_BUNDLE_FILE = re.compile(r".*[.-]min\.(?:[cm]?js|css)|.*\.(?:[cm]?[jt]s|css)\.map")
_SECRET_FILE = re.compile(
    r"\.env(?:[._-].*)?|.+\.env|\.envrc|[._]netrc|\.npmrc|\.pypirc|\.pgpass|\.htpasswd"
    r"|\.git-credentials|\.dockercfg|\.s3cfg|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?"
    r"|credentials(?:\.(?:json|toml|ya?ml))?|\.?secrets?\.(?:json|toml|ya?ml)|kubeconfig"
    r"|client_secret.*\.json|.*\.(?:pem|key|p8|p12|pfx|jks|keystore|ppk|kdbx|tfstate(?:\.backup)?)"
)
_NOT_A_SECRET = re.compile(
    r".*\.(?:example|sample|template|dist|d\.ts|md|py|[cm]?js|ts)|(?:example|sample|template)\.env"
)

SECRET = "may hold secrets"
LONG_LINE = 5_000
MIN_BUNDLE_CHARACTERS = 20_000
MAX_SPACIOUS_CHARACTERS = 100_000


def is_test_path(path: str) -> bool:
    """Whether the conventions of any supported language mark this relative path as a test."""
    if production := _PRODUCTION.search(path):
        return bool(_TEST_FOLDER.search(f"{path[: production.start()]}/"))
    return bool(_TEST_FOLDER.search(path) or _TEST_FILE.fullmatch(basename(path)))


def is_test_source(path: str, text: str) -> bool:
    """As `is_test_path`, but a file that only its name marks must also hold a sign of tests."""
    if not is_test_path(path):
        return False
    is_doubtful = _NAMED_FOR_ITS_SUBJECT.fullmatch(basename(path)) and not _TEST_FOLDER.search(path)
    return not is_doubtful or bool(_HOLDS_TESTS.search(text))


def refusal_by_name(path: str) -> str:
    """Why a file of this name is never opened; empty if it may be."""
    name = basename(path)
    if _SECRET_FILE.fullmatch(name.lower()) and not _NOT_A_SECRET.fullmatch(name.lower()):
        return SECRET
    if _LOCK_FILE.fullmatch(name):
        return "lock file"
    if _BUNDLE_FILE.fullmatch(name):
        return "minified or generated bundle"
    return ""


def is_bundle(text: str) -> bool:
    """Whether nearly all of a sizeable text is in lines that no person wrote."""
    if len(text) < MIN_BUNDLE_CHARACTERS or len(text) < 200 * text.count("\n"):
        return False
    if len(text) < MAX_SPACIOUS_CHARACTERS and text.count(" ") > len(text) / 10:
        return False  # a long paragraph or expression; a minifier leaves few spaces
    return sum(len(line) for line in text.split("\n") if len(line) > LONG_LINE) > 0.8 * len(text)
