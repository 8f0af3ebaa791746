"""Sleuth's own time on Django: a search in a running process, and a question of three rounds.

    python eval/latency.py DJANGO [--sandbox docker|monty]

The model is a script that replies at once, so this measures time and says nothing of quality.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from sleuth.query.corpus import Corpus
from sleuth.query.plans import Search
from sleuth.query.search import search
from sleuth.search.embedder import model_folder
from sleuth.settings import Settings, load_settings
from sleuth.workspace.workspace import Workspace

SEARCHES = [
    "how is the CSRF token checked",
    "resolve a URL to a view",
    "order in which migrations are applied",
    "hash and verify a password",
    "compile a queryset to SQL",
    "where are template filters registered",
    "expire a session",
    "select_related joins",
    "send an email with attachments",
]
PROGRAMS = [
    'show(rag.scope().search("compare the token with the cookie", top_k=5))',
    'show(rag.scope().named("CsrfViewMiddleware._check_token").callers(depth=2))',
    'show(rag.grep("CSRF_COOKIE_NAME"))',
]
RUNS = 5


class InstantModel(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        system, first, *later = (message["content"] for message in request["messages"])
        if system.startswith("You check"):
            text = '{"claims": [{"id": 1, "status": "supported"}]}'
        elif len(later) // 2 < len(PROGRAMS):
            text = f"<code>{PROGRAMS[len(later) // 2]}</code>"
        else:
            place = re.findall(r"^# (\S+:\d+-\d+)", first, re.MULTILINE)[0]
            text = f"<answer>It is checked here [{place}].</answer>"
        chunk = {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": "stop"}]}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def time_searches(django: Path, settings: Settings) -> None:
    workspace = Workspace(django, settings)
    with workspace.view() as view:
        run = partial(search, Corpus(view.snapshot), workspace.semantic())
        run(Search(text="load the model first"))
        for label in ("not cached", "cached"):
            times = [seconds(partial(run, Search(text=text))) * 1000 for text in SEARCHES]
            print(f"search, vectors {label}: median {median(times):.0f} ms, most {max(times):.0f}")
    checking = seconds(partial(workspace.read, id)) * 1000
    print(f"checking for edits first, as the Python API does, adds {checking:.0f} ms")


def time_question(django: Path, settings: Settings, sandbox: str) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), InstantModel)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    environment = os.environ | {
        "OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1",
        "SLEUTH_HOME": str(settings.home),
        "SLEUTH_EMBEDDING_MODEL": settings.embedding_model,
        "SLEUTH_CONTEXT_TOKENS": "200000",
    }
    python = partial(subprocess.check_output, env=environment, stderr=subprocess.DEVNULL)
    ask = [sys.executable, "-m", "sleuth", "ask", "How is a forged request refused?", "--json"]
    ask += ["--repo", str(django), "--model", "openai:instant", "--sandbox", sandbox]
    result = json.loads(python(ask))
    if result["iterations"] != len(PROGRAMS) or not result["verdict"]["valid"]:
        sys.exit(f"The question did not run as scripted: {result['notes']}")
    sdk, cached, fresh = [], [], []
    for _ in range(RUNS):
        sdk.append(seconds(partial(python, [sys.executable, "-c", "import openai"])))
        cached.append(seconds(partial(python, ask)))
        shutil.rmtree(settings.home / "vectors")
        fresh.append(seconds(partial(python, ask)))
    allowed = 3 * median(sdk) + 1
    print(f"importing the SDK: {median(sdk):.2f} s, which allows {allowed:.2f} s")
    for label, times in (("cached", cached), ("not cached", fresh)):
        took = median(times)
        print(f"three rounds, vectors {label}: {took:.2f} s, {took / allowed:.2f} of that")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("django", type=Path)
    parser.add_argument("--sandbox", default="monty")
    args = parser.parse_args()
    own = load_settings()
    model = str(model_folder(own.embedding_model, own.home))
    with TemporaryDirectory() as home:
        settings = load_settings(home=home, embedding_model=model)
        time_searches(args.django, settings)
        time_question(args.django, settings, args.sandbox)


if __name__ == "__main__":
    main()
