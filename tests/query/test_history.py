import subprocess

import pytest

from sleuth import Sleuth
from tests.query.helpers import write
from tests.scripted import Script

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def git(folder, *arguments):
    identity = ("-c", "user.name=Tester", "-c", "user.email=tester@example.invalid")
    done = subprocess.run(
        ["git", "-C", folder, *identity, *arguments], capture_output=True, check=True
    )
    return done.stdout.decode().strip()


def commit(folder, message):
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message)


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def checkout(repo):
    git(repo, "init", "-q")
    commit(repo, "Open the shop")
    edit(repo / "shop/tax.py", ", 2)", ", 3)")
    write(repo, {".env": "PASSWORD=hunter2hunter2\n", "shop/keys.py": f'KEY = "{TOKEN}"\n'})
    commit(repo, f"Round to three places\n\nDinars have three decimals. {TOKEN}")
    edit(repo / "shop/tax.py", "0.0)", "0.1)")
    commit(repo, "Raise the default rate")
    return repo


def subjects(folder, target):
    code = f"print([c.message.split('\\n')[0] for c in rag.history({target})])"
    report = Sleuth(folder, sandbox="monty").query(code)
    return report.error or report.output


ADD_TAX = 'rag.scope().named("add_tax")'
ROUNDING = "['Round to three places', 'Open the shop']"


def test_history_follows_lines_a_file_or_everything(checkout):
    assert subjects(checkout, ADD_TAX) == ROUNDING
    assert subjects(checkout, '"cart.py"') == "['Open the shop']"
    assert subjects(checkout, "limit=1") == "['Raise the default rate']"


def test_a_deleted_file_has_a_history_and_a_misspelt_one_an_error(checkout):
    (checkout / "shop/tax.py").unlink()
    commit(checkout, "Drop the tax")
    assert (
        subjects(checkout, '"shop/tax.py", limit=2') == "['Drop the tax', 'Raise the default rate']"
    )
    assert "No indexed file matches 'shop/taks.py'" in subjects(checkout, '"shop/taks.py"')


def test_a_name_is_followed_to_before_its_file_was_renamed(checkout):
    git(checkout, "mv", "shop/tax.py", "shop/vat.py")
    commit(checkout, "Rename")
    assert subjects(checkout, '"shop/vat.py", name="def add_tax"') == "['Open the shop']"
    assert "Raise the default rate" in subjects(checkout, '"shop/vat.py", rev="HEAD~3..HEAD"')
    report = Sleuth(checkout, sandbox="monty").query('show(rag.history("shop", name="add_tax"))')
    assert "not followed to their old paths" in report.output


def test_a_folder_inside_a_checkout_has_its_history(checkout):
    assert subjects(checkout / "shop", ADD_TAX) == ROUNDING
    report = Sleuth(checkout / "shop", sandbox="monty").query("print(rag.history()[0].files)")
    assert report.output == "['tax.py']"


@pytest.mark.parametrize("more", ["", ', rev="HEAD"'])
def test_a_folder_inside_a_checkout_has_no_history_of_what_lies_outside(checkout, more):
    for path in ("../.env", str(checkout / ".env")):
        assert "from the repository's root" in subjects(checkout / "shop", f"{path!r}{more}")


def test_uncommitted_edits_do_not_shift_the_lines(checkout):
    edit(checkout / "shop/tax.py", "RATES = ", "def fresh():\n    pass\n\n\n\nRATES = ")
    assert subjects(checkout, ADD_TAX) == ROUNDING
    report = Sleuth(checkout, sandbox="monty").query('rag.history(rag.scope().named("fresh"))')
    assert "fresh is not committed yet" in report.output


def test_history_leaks_no_secret(checkout):
    code = "show(rag.history())\nfor c in rag.history():\n    print(c.diff())"
    output = Sleuth(checkout, sandbox="monty").query(code).output
    assert "+KEY = " in output
    assert TOKEN not in output
    assert "hunter2" not in output


def test_a_repositorys_config_runs_no_program(checkout, tmp_path):
    trap = f"touch {tmp_path}/ran"
    write(checkout, {".gitattributes": "* diff=own filter=own\n"})
    for key in ["diff.external", "diff.own.textconv", "diff.own.command", "filter.own.clean"]:
        git(checkout, "config", key, trap)
    for key in ("core.fsmonitor", "core.pager", "pager.log", "filter.own.smudge"):
        git(checkout, "config", key, trap)
    code = f"print('three' in rag.history({ADD_TAX})[0].message, len(rag.history()[0].diff()) > 0)"
    assert Sleuth(checkout, sandbox="monty").query(code).output == "True True"
    assert not (tmp_path / "ran").exists()


def test_outside_git_history_says_what_it_needs(repo):
    assert "needs a git checkout" in subjects(repo, "")


def test_a_commit_that_was_shown_can_be_cited(checkout, scripted):
    shown, unseen = (git(checkout, "rev-parse", "--short", name) for name in ("HEAD~", "HEAD"))
    answer = f"<answer>For dinars [commit:{shown}]. Also [commit:{unseen}].</answer>"
    script = Script(f"<code>show(rag.history({ADD_TAX}))</code>", answer, answer)
    result = scripted(script).ask("Why three places?")
    assert [(c.kind, c.verified) for c in result.citations] == [("commit", True), ("commit", False)]
    assert "Dinars have three decimals" in script.judge_requests[0]
    assert "(1 + rate(country)), 3)" in script.judge_requests[0]
