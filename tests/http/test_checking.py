from tests.http.harness import refused


def test_a_text_is_checked_and_its_citations_are_not_stale(client):
    text = "`add_tax` rounds [shop/tax.py:11-12]. Call `add_duty()`."
    report = client.post("/api/check", json={"text": text, "use_model": False}).json()
    assert report["verdict"]["unknown_names"] == ["add_duty"]
    (cited,) = report["citations"]
    citations = [cited, cited | {"text": "11 older"}, cited | {"file": "gone.py"}]
    stale = client.post("/api/stale", json={"citations": citations}).json()["stale"]
    assert stale == [False, True, True]
    assert refused(client.post("/api/check", json={"text": " "})) == (422, "text")
