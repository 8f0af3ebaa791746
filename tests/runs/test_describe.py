import pytest

from sleuth.llm.protocol import ModelError
from tests.scripted import Script, rulings

SHOP = "1. Works out <b>tax</b> with `add_tax` [shop/tax.py:11-12]."
WEB = "2. Formats prices [web/price.ts:1]."


def test_each_description_is_cited_and_judged(scripted):
    def judge(request):
        return rulings(request, lambda claim: "contradicted" if "Formats" in claim else "supported")

    script = Script(f"Here they are:\n{SHOP}\n{WEB}\n3. Nothing has this number.", judge=judge)
    found = scripted(script).map()
    shop, web = found.components
    assert (shop.description, shop.status) == ("Works out <b>tax</b> with `add_tax`.", "supported")
    assert [(each.file, each.start_line) for each in shop.sources] == [("shop/tax.py", 11)]
    assert (web.status, found.verdict.valid) == ("contradicted", False)
    assert found.usage.spent > 0
    text = found.markdown()
    assert "\\<b\\>tax\\</b\\> with `add_tax`. See [`tax.py`](shop/tax.py#L11-L12).\n" in text
    assert text.count("**(⚠ contradicted)**") == 1


def test_a_description_of_lines_that_were_not_shown_fails(scripted):
    found = scripted(Script("1. Explains the shop [docs/guide.md:1].")).map()
    assert [(each.status, each.sources) for each in found.components] == [
        ("unsupported", []),
        (None, []),
    ]
    assert "The model did not describe web." in found.notes


def fail(messages):
    raise ModelError("It is down.")


@pytest.mark.parametrize(("reply", "cause"), [(fail, "It is down."), ("No.", "numbered list")])
def test_the_map_survives_its_model(scripted, reply, cause):
    found = scripted(Script(reply)).map()
    assert [each.description for each in found.components] == [None, None]
    assert found.verdict is None
    assert "not described" in found.notes[0]
    assert cause in found.notes[0]


def test_the_model_can_be_left_out(scripted):
    script = Script()
    assert scripted(script).map(use_model=False).components
    assert script.requests == []
