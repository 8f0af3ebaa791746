"""How well each threshold tells a paraphrase from another question about the same project.

Run as `python -m eval.nearness`. The pairs are model-labelled.
"""

from collections.abc import Callable
from functools import cache
from itertools import permutations
from pathlib import Path

from sleuth.evaluation.questions import read_questions
from sleuth.runs.learning import shared_stems
from sleuth.search.semantic import Semantic
from sleuth.settings import load_settings

PARAPHRASES = [
    ("How are redirects followed?", "What happens when the server redirects a request?"),
    ("Where are retries configured?", "How do I set the number of retry attempts?"),
    ("Who calls Session.send?", "What are the callers of Session.send?"),
    ("Who calls merge_setting?", "Where is merge_setting used?"),
    ("How are cookies stored between requests?", "Where does a session keep its cookies?"),
    ("How is the proxy for a URL chosen?", "Which code picks the proxy server for a request?"),
    ("How is a response's encoding detected?", "How does it work out the charset of a response?"),
    ("Which exceptions can a request raise?", "What errors may be thrown when making a request?"),
    ("How does digest authentication work?", "Explain the digest auth flow"),
    ("Where are TLS certificates verified?", "How is the SSL certificate checked?"),
    ("How is a file upload encoded?", "Where is the multipart body for uploaded files built?"),
    ("Which tests cover timeouts?", "Are there tests for a request that times out?"),
    ("What subclasses BaseAdapter?", "Which classes inherit from BaseAdapter?"),
    ("How is a large download streamed?", "How can the body be read in chunks?"),
    ("When are hooks run?", "At what point are the hook callbacks dispatched?"),
    ("How are query parameters added to the URL?", "Where do params get encoded into the URL?"),
]


def report(name: str, pairs: list[tuple[str, str]], likeness: Callable[[str, str], float]) -> None:
    same = [likeness(*pair) for pair in pairs]
    other = [likeness(a[0], b[1]) for a, b in permutations(pairs, 2)]
    for threshold in (0.3, 0.4, 0.45, 0.5, 0.6, 0.7):
        found, wrong = (sum(score >= threshold for score in scores) for scores in (same, other))
        print(f"{name} {threshold:.2f}: {found}/{len(same)} alike, {wrong}/{len(other)} others")


def main() -> None:
    semantic = Semantic(load_settings(), "nearness")
    vector = cache(semantic.embed_query)
    sets = (read_questions(Path(__file__).with_name(name))[0] for name in ("broad", "paraphrased"))
    broad = [(one.text, other.text) for one, other in zip(*sets, strict=True)]
    for name, pairs in (("short", PARAPHRASES), ("broad", broad)):
        report(f"{name} cosine", pairs, lambda a, b: float(vector(a) @ vector(b)))
        report(f"{name} stems", pairs, shared_stems)


if __name__ == "__main__":
    main()
