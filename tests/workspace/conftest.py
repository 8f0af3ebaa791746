import pytest

from sleuth.settings import load_settings
from sleuth.workspace.workspace import Workspace
from tests.index.project import Project

SHOP = {
    "shop/__init__.py": "",
    "shop/tax.py": (
        'RATE = 0.2\n\n\ndef tax(amount, country):\n    """The tax."""\n    return amount * RATE\n'
        "\n\ndef label():\n    return 'VAT'\n"
    ),
    "shop/cart.py": (
        "from shop.tax import tax\n\n\nclass Cart:\n    def total(self):\n"
        "        return 10 + tax(10, 'fr')\n"
    ),
    "tests/test_tax.py": (
        "from shop.tax import label, tax\n\n\ndef test_tax():\n    assert tax(1, country='fr')\n"
        "\n\ndef test_label():\n    assert label()\n"
    ),
    "tests/test_cart.py": (
        "from shop.cart import Cart\n\n\ndef test_total():\n    assert Cart().total()\n"
    ),
    "settings.toml": "debug = true\n",
}


class Shop(Project):
    def edit(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        return self.write({path: text.replace(old, new)})

    def workspace(self, **settings):
        return Workspace(self.root, load_settings(**settings))


@pytest.fixture
def make(tmp_path):
    return lambda files, name="project": Shop(tmp_path, files, name=name)


@pytest.fixture
def shop(make):
    return make(SHOP).commit()
