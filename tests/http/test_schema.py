import re
import subprocess
import sys
from pathlib import Path

CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"


def test_generated_requests_get_no_5xx_and_only_documented_replies(server, tmp_path):
    options = ["--checks", CHECKS, "--seed", "1", "--max-examples", "8", "--no-color"]
    options += ["--phases", "examples,fuzzing", "--request-timeout", "90", "--warnings", "off"]
    options += ["--suppress-health-check", "all", "--generation-database", "none"]
    done = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", *options],
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == 0, done.stdout[-6_000:] + done.stderr[-2_000:]
    assert int(re.search(r"(\d+) generated", done.stdout)[1]) > 50


def test_the_schema_types_citations_and_events(client):
    response = client.get("/openapi.json")
    schemas = response.json()["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/([^"]+)"', response.text)) <= schemas.keys()
    assert "start_line" in schemas["Citation"]["properties"]
    data = schemas["ServerSentEvent"]["properties"]["data"]["contentSchema"]
    assert {"started", "answer_text", "done", "error"} <= data["discriminator"]["mapping"].keys()


def test_the_manual_names_every_route(client):
    manual = (Path(__file__).parents[2] / "docs" / "http.md").read_text(encoding="utf-8")
    paths = client.get("/openapi.json").json()["paths"]
    assert [path for path in paths if f"{path}`" not in manual] == []
