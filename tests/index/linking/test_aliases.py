"""JavaScript imports through a bundler's alias, or a dependency that names a folder."""

import pytest

from tests.index.linking.project import Project

TAX = {"web/src/lib/tax.js": "export function vat() {}"}


def importing(module):
    return {"web/src/page.js": f"import {{ vat }} from '{module}';\nvat();"}


@pytest.mark.parametrize(
    ("config", "text", "module"),
    [
        ("vite.config.ts", "({alias: {'@x': path.resolve(__dirname, 'src', 'lib')}})", "@x/tax"),
        ("vite.config.js", "({alias: {x: fileURLToPath(new URL('./src', u))}})", "x/lib/tax"),
        ("vite.config.js", "({alias: [{find: 'x/', replacement: `${d}/src/lib/`}]})", "x/tax"),
        ("webpack.config.js", "({alias: {/* a, */ tax$: './src/lib/tax.js', b: false}})", "tax"),
        ("build/webpack.base.js", "({alias: {x: resolve('src')}})", "x/lib/tax"),
        ("build/webpack.base.js", "({alias: {x: join(__dirname, '../src')}})", "x/lib/tax"),
        ("vue.config.js", "c.resolve.alias.set('x', resolve('src/lib'))", "x/tax"),
        ("svelte.config.js", "({kit: {alias: {'$x/*': 'src/lib/*'}}})", "$x/tax"),
        ("package.json", "{}", "@/lib/tax"),
        ("package.json", '{"dependencies": {"money": "file:src/lib"}}', "money/tax"),
    ],
)
def test_an_alias_is_followed(config, text, module):
    files = TAX | importing(module) | {f"web/{config}": text}
    project = Project(files | {"web/src/lib/package.json": '{"name": "other"}'})
    assert project.targets("web/src/page.js") == {"web/src/lib/tax.js::vat"}


def test_an_alias_holds_in_its_own_project_and_follows_an_edit():
    project = Project(
        TAX | importing("x/tax") | {"b/vite.config.js": "({alias: {x: '../web/src/lib'}})"}
    )
    assert not project.targets("web/src/page.js")
    project.update({"web/vite.config.js": "({alias: {x: '/src/lib'}})"})
    assert project.targets("web/src/page.js")
    project.update({"web/vite.config.js": "({alias: {x: '/src'}})"})
    assert not project.targets("web/src/page.js")
