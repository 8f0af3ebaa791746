import json

import pytest
from typer.testing import CliRunner

from sleuth.cli.lab import app
from sleuth.errors import SleuthError
from sleuth.lab.network import network_settings
from sleuth.lab.opening import open_lab
from sleuth.lab.setup import build, propose, remove
from sleuth.settings import load_settings
from tests.lab.conftest import IMAGE

PIP = "python3 -m pip install"
PYPROJECT = "[project]\nname = 'a'\n[project.optional-dependencies]\ntests = []\n"
DEV = ".devcontainer/devcontainer.json"
CERTIFICATE = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"


@pytest.mark.parametrize(
    ("files", "base", "command"),
    [
        ({"pyproject.toml": PYPROJECT}, "python:3.13", f"{PIP} -e '.[tests]' pytest"),
        (
            {"pyproject.toml": PYPROJECT.replace("\n", "\r\n").encode("utf-8-sig")},
            "python:3.13",
            f"{PIP} -e '.[tests]' pytest",
        ),
        (
            {"requirements.txt": "a==1 --hash=sha256:00", "setup.py": ""},
            "python:3.13",
            f"{PIP} -r requirements.txt && {PIP} -e . pytest",
        ),
        ({"requirements/dev.txt": ""}, "python:3.13", f"{PIP} -r requirements/dev.txt pytest"),
        (
            {"pyproject.toml": "", "uv.lock": "", "package.json": "{}"},
            "python:3.13",
            f"{PIP} uv && python3 -m uv sync --frozen",
        ),
        ({"package.json": "{}", "package-lock.json": ""}, "node:lts", "npm ci"),
        ({"go.mod": ""}, "golang:1", "go mod download && go build ./..."),
        ({"Cargo.toml": ""}, "rust:1", "cargo fetch && cargo test --no-run"),
        ({"pom.xml": ""}, "maven:3", "mvn -B dependency:go-offline test-compile"),
        ({"Dockerfile": "", "package.json": ""}, "Dockerfile", "npm install"),
        ({DEV: '{"image": "dev:1", // note\n}', "Dockerfile": ""}, "dev:1", ""),
        (
            {DEV: '{"build": {"dockerfile": "D"}}', ".devcontainer/D": ""},
            ".devcontainer/D",
            "",
        ),
        (
            {DEV: '{"build": {"dockerfile": "../Dockerfile", "context": "../.."}}', "go.mod": ""},
            "golang:1",
            "go mod download && go build ./...",
        ),
    ],
)
def test_a_plan_follows_the_manifests(project, files, base, command):
    plan = propose(project(files), load_settings())
    assert (plan.base, plan.command) == (base, command)


@pytest.mark.parametrize(
    ("files", "cause"),
    [({"a.c": ""}, "Give --image"), ({"pyproject.toml": "["}, "Cannot read pyproject.toml")],
)
def test_no_plan_is_guessed(project, files, cause):
    with pytest.raises(SleuthError, match=cause):
        propose(project(files), load_settings())


def test_a_setup_is_given_no_keys(monkeypatch, tmp_path):
    (tmp_path / "ca.pem").write_text(f"-----BEGIN PRIVATE KEY-----\nBBBB\n{CERTIFICATE}")
    monkeypatch.setenv("PIP_CERT", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("GOPROXY", "https://me:p@ss@go.invalid/a?token=1,direct")
    monkeypatch.setenv("NPM_TOKEN", "placeholder")
    found = network_settings()
    assert found.environment["GOPROXY"] == "https://go.invalid/a,direct"
    assert "GOPROXY is passed on without its credentials." in found.notes
    assert "NPM_TOKEN" not in found.environment
    assert found.files[found.environment["PIP_CERT"]] == CERTIFICATE.encode()


def test_nothing_runs_without_approval(api, project):
    root = project({"a": ""}).root
    result = CliRunner().invoke(app, ["setup", "--repo", str(root), "--image", IMAGE])
    assert "Pass --yes" in str(result.exception)
    assert not (load_settings().home / "labs").exists()


async def test_a_setup_keeps_what_it_installed_and_no_source(api, project, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "http://index.invalid/simple")
    repository = project(
        {
            DEV: json.dumps({"build": {"dockerfile": "Dockerfile"}}),
            ".devcontainer/Dockerfile": f"FROM {IMAGE}\nCOPY motd /motd\nVOLUME /data\n",
            ".devcontainer/motd": "built\n",
            "requirements.txt": "one\n",
            "gone/old.py": "",
        }
    )
    settings, shown, notes = load_settings(), [], []
    # Package managers give up root for their downloads, which takes root's capabilities.
    install = """python3 -c 'import os; os.setuid(1)' && echo $PIP_INDEX_URL &&
        mkdir deps && cp requirements.txt deps && echo cached >~/cache &&
        echo : >deps/.tool && echo : >built && chmod +x deps/.tool built &&
        printf 'root:x:0:0::/root:/bin/sh\\nnobody:x:65534:65534::/none:/nologin' >/etc/passwd"""
    record = build(
        propose(repository, settings, command=install), repository, settings, shown.append
    )
    try:
        assert "http://index.invalid/simple\n" in "".join(shown)
        assert "index.invalid" not in json.dumps(api.inspect_image(record.image))
        with pytest.raises(SleuthError, match=r"status 3 \(no luck\), so no image"):
            build(
                propose(repository, settings, IMAGE, "echo no luck; exit 3"), repository, settings
            )

        (repository.root / "gone/old.py").unlink()
        (repository.root / "requirements.txt").write_text("two\n")
        lab = open_lab(repository, settings, notes.append)
        ran = await lab.run("cat /motd deps/* ~/cache requirements.txt; ls; touch /data/a")
        has, _, lacks = (await lab.describe()).partition("It has no")
        accounts = (await lab.run("cat /etc/passwd")).output.splitlines()
        await lab.close()
        assert accounts == ["root:x:0:0::/root:/bin/sh", "nobody:x:65534:65534::/tmp/home:/bin/sh"]
        assert "programs are ./built, " in has
        assert ("python3" in has, "strace" in has, "strace" in lacks) == (True, False, True)
        *lines, refusal = ran.output.splitlines()
        assert lines == ["built", "one", "cached", "two", "built", "deps", "requirements.txt"]
        assert "Read-only" in refusal
        assert notes == list(ran.notes)
        assert notes[0].startswith("requirements.txt changed after the lab was set up")
    finally:
        assert remove(repository, settings)
    assert not api.images(record.image)
