"""Each vendor's real SDK and sign-in, over real connections to a server of our own."""

import json
import os
import select
import socket
import socketserver
import sys
import threading

import pytest
from google.auth.compute_engine import _metadata

from sleuth import Sleuth
from sleuth.cli.checks import check_model
from sleuth.errors import SleuthError
from sleuth.llm import openai
from sleuth.llm.protocol import ModelError
from sleuth.llm.providers import choose_model
from sleuth.settings import Settings
from tests.llm.vendors import ANSWER, TOKEN, serving

KEY = "placeholder-0123456789"
BEDROCK = "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("vendor")) as server:
        yield server


@pytest.fixture
def setenv(monkeypatch):
    return lambda **values: [monkeypatch.setenv(name, str(v)) for name, v in values.items()]


@pytest.fixture(autouse=True)
def vendor(running, monkeypatch, setenv, tmp_path):
    """Every address is the server's, no metadata service is asked, and no other host resolves."""

    def resolve(host, *more, **options):
        assert host in ("localhost", b"localhost", "127.0.0.1"), host
        return real("127.0.0.1", *more, **options)

    real, url = socket.getaddrinfo, running.url
    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(_metadata, "_NO_GCE_CHECK", True)  # the variable is read on import
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    setenv(
        SSL_CERT_FILE=running.certificate,
        REQUESTS_CA_BUNDLE=running.certificate,
        ANTHROPIC_BEDROCK_BASE_URL=url,
        ANTHROPIC_VERTEX_BASE_URL=f"{url}/v1",
        GOOGLE_VERTEX_BASE_URL=url,
        GOOGLE_GEMINI_BASE_URL=url,
        OPENAI_BASE_URL=f"{url}/v1",
        AZURE_OPENAI_ENDPOINT=f"{url}/",
        AZURE_AUTHORITY_HOST=url,
        AZURE_TOKEN_CREDENTIALS="EnvironmentCredential",
        AWS_CONFIG_FILE=tmp_path / "aws",
        AWS_SHARED_CREDENTIALS_FILE=tmp_path / "absent",
        BOTO_CONFIG=tmp_path / "absent",
        CLOUDSDK_CONFIG=tmp_path,
    )
    running.calls.clear()
    return running


@pytest.fixture
def google_login(vendor, setenv, tmp_path):
    """Workload identity, whose file names the address at which a token is had."""

    def log_in(subject="placeholder"):
        (tmp_path / "subject").write_text(subject)
        account = {
            "type": "external_account",
            "audience": "placeholder",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": f"{vendor.url}/token",
            "credential_source": {"file": str(tmp_path / "subject")},
        }
        (tmp_path / "google.json").write_text(json.dumps(account))
        setenv(GOOGLE_APPLICATION_CREDENTIALS=tmp_path / "google.json", GOOGLE_CLOUD_PROJECT="shop")

    return log_in


@pytest.mark.parametrize(
    ("spec", "hosts", "path"),
    [
        ("openai:gpt-6.1-terra", (".localhost",), "/v1/responses"),
        ("openai:our-gateways-name", (), "/v1/responses"),
        ("azure:our-deployment", (), "/openai/v1/responses"),
        ("gemini", (), ":streamGenerateContent"),
    ],
)
def test_tools_mode_answers_at_its_limit(vendor, repo, setenv, monkeypatch, spec, hosts, path):
    monkeypatch.setattr(openai, "_OPENAIS_HOSTS", hosts)
    setenv(OPENAI_API_KEY=KEY, GEMINI_API_KEY=KEY, AZURE_OPENAI_API_KEY=KEY)
    result = Sleuth(repo, model=spec, max_rounds=1).ask("How is tax added?", mode="tools")
    assert "multiplies by one plus the rate" in result.answer
    assert any(c.path.endswith(path) and "c2Vh" in str(c.body) for c in vendor.calls)
    assert not hosts or {call.path for call in vendor.calls} == {path}


async def test_a_gateway_that_wants_the_newer_limit_gets_it(vendor, call):
    assert (await call("openai:our-gateways-name"))[-1].text == ANSWER
    assert ["max_completion_tokens" in each.body for each in vendor.calls] == [False, True]


async def test_bedrock_signs_with_a_profile(vendor, call, setenv, tmp_path):
    profile = "region=eu-west-3\naws_access_key_id=PLACEHOLDER\naws_secret_access_key=placeholder"
    (tmp_path / "aws").write_text(f"[profile work]\n{profile}")
    setenv(AWS_PROFILE="work")
    reply = (await call(BEDROCK))[-1]
    assert (reply.text, reply.usage.cost_usd > 0) == (ANSWER, True)
    [sent] = vendor.calls
    assert sent.path == f"/model/{BEDROCK.partition(':')[2]}/invoke-with-response-stream"
    assert "Credential=PLACEHOLDER/" in sent.headers["Authorization"]
    assert "/eu-west-3/bedrock/" in sent.headers["Authorization"]


async def test_bedrock_says_what_is_missing_until_it_has_a_key_and_a_region(vendor, call, setenv):
    with pytest.raises(ModelError, match=r"Cannot sign in to bedrock.*AWS_PROFILE"):
        await call(BEDROCK)
    setenv(AWS_BEARER_TOKEN_BEDROCK=KEY)
    with pytest.raises(ModelError, match="Set AWS_REGION"):
        await call(BEDROCK)
    setenv(AWS_REGION="us-east-1")
    assert (await call(BEDROCK))[-1].text == ANSWER
    assert vendor.calls[0].headers["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("model", "path"),
    [
        ("gemini-2.5-flash", "google/models/gemini-2.5-flash:streamGenerateContent"),
        ("claude-sonnet-4-5", "anthropic/models/claude-sonnet-4-5:streamRawPredict"),
    ],
)
async def test_vertex_serves_gemini_and_claude(vendor, call, google_login, setenv, model, path):
    with pytest.raises(ModelError, match=r"Cannot sign in to vertex.*gcloud auth"):
        await call(f"vertex:{model}")
    google_login()
    setenv(GOOGLE_CLOUD_LOCATION="europe-west1", GOOGLE_API_KEY=KEY)
    reply = (await call(f"vertex:{model}"))[-1]
    assert (reply.text, reply.usage.cost_usd > 0) == (ANSWER, True)
    [sent] = vendor.calls
    assert sent.path.endswith(f"/projects/shop/locations/europe-west1/publishers/{path}")
    assert sent.headers["Authorization"] == f"Bearer {TOKEN}"
    assert KEY not in str(sent.headers)
    google_login("revoked")
    with pytest.raises(ModelError, match=r"Cannot sign in to vertex.*Revoked"):
        await call(f"vertex:{model}")


async def test_azure_signs_in_with_entra_id(vendor, call, setenv):
    # For any other tenant, Microsoft's library would check the address with Microsoft.
    setenv(AZURE_TENANT_ID="adfs", AZURE_CLIENT_ID="placeholder", AZURE_CLIENT_SECRET=KEY)
    setenv(AZURE_OPENAI_ENDPOINT=f"{vendor.url}/openai/deployments/ours/chat/completions")
    assert (await call("azure:ours"))[-1].text == ANSWER
    [sent] = vendor.calls
    assert (sent.path, sent.body["model"]) == ("/openai/v1/responses", "ours")
    assert sent.headers["Authorization"] == f"Bearer {TOKEN}"
    setenv(AZURE_CLIENT_SECRET="revoked-placeholder")
    with pytest.raises(ModelError, match=r"Cannot sign in to azure.*az login"):
        await call("azure:ours")


@pytest.mark.parametrize(("spec", "module"), [(BEDROCK, "boto3"), ("azure:a", "azure.identity")])
async def test_a_missing_extra_is_named(call, monkeypatch, spec, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(SleuthError, match=f"its `{spec.partition(':')[0]}` extra"):
        await call(spec)


def test_a_cloud_is_used_only_when_it_is_named_with_a_model(monkeypatch, setenv):
    monkeypatch.delenv("OPENAI_BASE_URL")
    setenv(AWS_BEARER_TOKEN_BEDROCK=KEY, AZURE_OPENAI_API_KEY=KEY)
    assert choose_model(Settings()) is None
    with pytest.raises(SleuthError, match="Write azure:NAME"):
        choose_model(Settings(model="azure"))


async def test_a_socks_proxy_carries_the_call(vendor, call, setenv):
    class Socks(socketserver.BaseRequestHandler):
        def handle(self):
            client = self.request
            client.recv(64)
            client.sendall(b"\5\0")
            wanted.append(client.recv(300)[5:-2])
            with socket.create_connection(vendor.server_address) as server:
                client.sendall(b"\5\0\0\1" + bytes(6))
                while data := (end := select.select([client, server], [], [])[0][0]).recv(1 << 16):
                    (server if end is client else client).sendall(data)

    wanted = []
    with socketserver.TCPServer(("127.0.0.1", 0), Socks) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        setenv(ALL_PROXY=f"socks5h://127.0.0.1:{proxy.server_address[1]}", GEMINI_API_KEY=KEY)
        setenv(GOOGLE_GEMINI_BASE_URL="https://models.test")
        assert (await call("gemini"))[-1].text == ANSWER
    assert wanted == [b"models.test"]


def test_the_doctor_makes_one_small_call_and_names_the_cure(vendor, setenv, monkeypatch):
    settings = Settings(model="azure:ours")
    setenv(AZURE_OPENAI_API_KEY=KEY)
    assert (check_model(settings, call=False).status, vendor.calls) == ("ok", [])
    check = check_model(settings, call=True)
    assert check.status == "ok" and "azure:ours replied" in check.detail
    assert "SLEUTH_PRICES" in check.detail
    assert len(vendor.calls) == 1 and len(json.dumps(vendor.calls[0].body)) < 400
    setenv(AZURE_OPENAI_API_KEY="wrong-placeholder")
    check = check_model(settings, call=True)
    assert check.status == "failed" and "Check AZURE_OPENAI_API_KEY" in check.detail
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "set SSL_CERT_FILE" in check_model(settings, call=True).detail
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert check_model(Settings(), call=True).status == "failed"
