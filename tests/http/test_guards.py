import pytest

from sleuth.errors import UsageError
from sleuth.server.http.access import Access
from tests.http.harness import refused, running

JSON = {"Content-Type": "application/json"}
HANDSHAKE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ("{}", "query"),
        ('{"query": ""}', "query"),
        ('{"query": " \\n"}', "query"),
        ('{"query": 5}', "query"),
        ('{"query": "%s"}' % ("x" * 5_001), "query"),
        ('{"query": "a\\u0000"}', "query"),
        ('{"query": "a\\ud800"}', "query"),
        ('{"query": "a", "\\ud800": 1}', "\\ud800"),
        ('{"query": "a", "alpha": NaN}', "alpha"),
        ('{"query": "a", "alpha": 1e999}', "alpha"),
        ('{"query": "a", "alpha": %s}' % ("9" * 5_000), "alpha"),
        ('{"query": "a", "alpha": 1.5}', "alpha"),
        ('{"query": "a", "alpha": true}', "alpha"),
        ('{"query": "a", "search_type": "fuzzy"}', "search_type"),
        ('{"query": "a", "debug": true}', "debug"),
        ('{"query": "a", "filters": {"path": "x"}}', "filters"),
        ('{"query": "a", "filters": {"kind": "klass"}}', "filters"),
        ('{"query": "a", "filters": {"name": {"regex": "("}}}', "filters"),
        ('{"query": "a", "filters": {"name": ["\\u0000"]}}', "filters.name.0"),
        ('{"query": "a", "filters": {"start_line": 100000000000000000000}}', "filters.start_line"),
        ('{"query": "a", "filters": {"name": "%s"}}' % ("x" * 20_000), "filters"),
        ('{"query": "a", "selection": {"start_line": 1, "end_line": 2}}', "selection"),
        ('{"query": "a", "file": "f", "selection": {"start_line": 0}}', "selection.start_line"),
        ("[]", "body"),
        ("", "body"),
    ],
    ids=lambda value: value[:50],
)
def test_a_wrong_field_is_named(client, body, field):
    for route in ("/api/chat", "/api/chat/stream"):
        assert refused(client.post(route, content=body, headers=JSON)) == (422, field)
    assert client.get("/api/chat/history").json()["conversation_id"] is None


@pytest.mark.parametrize("body", [b"{", b"\xff\xfe\xfd", b"[" * 100_000], ids=len)
def test_a_body_that_is_not_json_is_a_400(client, body):
    assert refused(client.post("/api/chat", content=body, headers=JSON)) == (400, "body")


def test_a_form_is_not_taken_for_json(client):
    assert refused(client.post("/api/chat", data={"query": "a"})) == (415, "Content-Type")


def test_a_wrong_parameter_is_named(client):
    assert refused(client.get("/api/source?file=a%00")) == (422, "file")
    assert refused(client.get(f"/api/source?file=a&start={'9' * 5_000}")) == (422, "start")
    long = {"X-Client-Id": "x" * 201}
    assert refused(client.get("/api/chat/history", headers=long)) == (422, "X-Client-Id")


@pytest.mark.parametrize("route", ["/api/chat", "/mcp"])
def test_a_large_body_is_refused_with_or_without_its_length(client, route):
    for content in (b" " * 1_000_001, iter([b" " * 100_000] * 11)):
        assert refused(client.post(route, content=content, headers=JSON)) == (413, "body")


@pytest.mark.parametrize("route", ["/api/health", "/api/repositories", "/mcp"])
@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("Host", "other.example"),
        ("Host", "localhost.example"),
        ("Host", "127.0.0.1@other.example"),
        ("Origin", "https://other.example"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
    ],
)
def test_a_foreign_host_or_origin_is_refused(client, route, header, value):
    assert refused(client.get(route, headers={header: value})) == (403, header)


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1:8000", "[::1]:8000", "LOCALHOST"])
def test_the_servers_own_page_is_admitted(client, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert client.get("/api/repositories", headers=headers).status_code == 200


def test_no_page_loads_from_a_cdn(client):
    assert [client.get(page).status_code for page in ("/docs", "/redoc")] == [404, 404]


def test_with_keys_every_data_route_and_mcp_need_one(tmp_path, monkeypatch):
    monkeypatch.setenv("SLEUTH_API_KEYS", "first-key, second-key,")
    access = Access.for_address("127.0.0.1")
    with running(tmp_path, access=access) as server, server.client() as client:
        assert client.get("/api/health").json()["key_required"] is True
        paths = client.get("/openapi.json").json()["paths"] | {"/mcp": ["post"]}
        del paths["/api/health"], paths["/api/ready"]
        for path, methods in paths.items():
            for method in methods:
                response = client.request(method, path)
                assert refused(response) == (401, "Authorization")
                assert response.headers["WWW-Authenticate"] == "Bearer"

        def status(authorization):
            headers = {"Authorization": authorization, "Accept": "application/json, */*"}
            return client.post("/mcp", json=HANDSHAKE, headers=headers).status_code

        assert [status("Bearer first-key"), status("bearer second-key")] == [200, 200]
        wrong = ("Bearer", "Bearer first", "Basic first-key", "first-key", b"Bearer cl\xe9")
        assert {status(value) for value in wrong} == {401}


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.1", "box.example", ""])
def test_only_loopback_is_served_without_keys(monkeypatch, address):
    monkeypatch.setenv("SLEUTH_API_KEYS", " , ")
    with pytest.raises(UsageError, match="SLEUTH_API_KEYS"):
        Access.for_address(address)
    monkeypatch.setenv("SLEUTH_API_KEYS", "key")
    assert Access.for_address(address).admits_host("box.example:8000")


def test_a_proxys_name_needs_keys_and_is_the_only_one_added(monkeypatch):
    monkeypatch.setenv("SLEUTH_ALLOWED_HOSTS", "Sleuth.example")
    with pytest.raises(UsageError, match="SLEUTH_API_KEYS"):
        Access.for_address("127.0.0.1")
    monkeypatch.setenv("SLEUTH_API_KEYS", "key")
    access = Access.for_address("127.0.0.1")
    assert access.admits_host("sleuth.example:443")
    assert not access.admits_host("other.example")
