import pytest

from tests.http.harness import refused, until


def test_a_repository_shows_its_index_state(client):
    until(lambda: client.get("/api/repositories/shop").json()["index"]["status"] == "ready")
    (listed,) = client.get("/api/repositories").json()["repositories"]
    assert (listed["name"], listed["vectors"]["status"]) == ("shop", "off")
    assert listed["index"]["scopes"] > listed["index"]["files"] > 0


def test_search_filters_before_its_cut(client):
    body = {"query": "add_tax", "top_k": 1}
    assert client.post("/api/search", json=body).json()["hits"][0]["name"] == "add_tax"
    tests = client.post("/api/search", json=body | {"filters": {"is_test": True}}).json()
    assert [hit["is_test"] for hit in tests["hits"]] == [True]
    assert refused(client.post("/api/search", json=body | {"filters": {"x": 1}})) == (
        422,
        "filters",
    )


def test_source_comes_by_range_with_the_latest_edit(server, client):
    file = "données/注文 v2.py"
    (server.folders[0] / file).parent.mkdir()
    (server.folders[0] / file).write_bytes(b"".join(b"A%d = 1\r\n" % n for n in range(1, 2_101)))

    def read(**where):
        return client.get("/api/source", params={"file": file, **where})

    assert read(start=2, end=3).json()["text"] == "A2 = 1\nA3 = 1"
    tail, whole = read(start=2_100, end=9_000).json(), read().json()
    assert (tail["text"], tail["end_line"], tail["cut"]) == ("A2100 = 1", 2_100, False)
    assert (whole["end_line"], whole["total_lines"], whole["cut"]) == (2_000, 2_100, True)
    assert refused(read(start=2_101)) == (422, "start")
    assert refused(read(start=3, end=2)) == (422, "end")


@pytest.mark.parametrize("file", [".env", "../outside.txt", "{folder}/outside.txt", "shop"])
def test_what_is_not_indexed_cannot_be_read(server, client, file):
    root = server.folders[0]
    for path in (root / ".env", root.parent / "outside.txt"):
        path.write_text("TOKEN=hidden\n")
    response = client.get("/api/source", params={"file": file.format(folder=root.parent)})
    assert refused(response) == (404, "file")
    assert "hidden" not in response.text


def test_a_repository_is_never_a_path(server, client):
    body = {"query": "rate", "repo": str(server.folders[0])}
    for route in ("/api/search", "/api/chat"):
        assert refused(client.post(route, json=body)) == (404, "repo")
