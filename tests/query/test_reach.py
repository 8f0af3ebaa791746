from tests.query.helpers import look_up, named, names, scopes, step, write


def path(host, source, target):
    ends = {"source": {"steps": [named(source)]}, "target": {"steps": [named(target)]}}
    return look_up(host, "path", **ends)


def test_a_path_is_a_shortest_chain_with_each_call(host):
    receipt = path(host, "pay", "rate")
    assert names(receipt) == ["pay", "checkout", "Cart.total", "add_tax", "rate"]
    calls = [(found.vias[0].file, found.vias[0].lines) for found in receipt.rows[1:3]]
    assert calls == [("shop/views.py", (16,)), ("shop/cart.py", (21,))]


def test_no_path_is_told_apart_from_no_such_name(host):
    assert "No chain of up to" in str(path(host, "rate", "pay"))
    assert "proves nothing" in str(path(host, "pay", "absent"))


def test_tests_are_those_that_reach_it_nearest_first(repo, open_host):
    more = (
        "from shop.tax import rate\n"
        "def helper():\n    return rate('FR')\n"
        "def test_through_helper():\n    helper()\n"
        "def test_nested():\n    def view():\n        rate('DE')\n"
        "def test_unrelated():\n    pass\n"
    )
    script = 'import { formatPrice } from "./price";\nit("adds EUR", () => { formatPrice(1) });\n'
    host = open_host(write(repo, {"tests/test_more.py": more, "web/price.test.ts": script}))
    receipt = scopes(host, named("rate"), step("tests"))
    assert names(receipt) == ["test_nested", "test_through_helper", "test_total_includes_tax"]
    assert "may never run it" in str(receipt)
    assert names(scopes(host, named("formatPrice"), step("tests"))) == ["adds EUR"]
