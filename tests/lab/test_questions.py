"""A program's command reaches a real container, and its run can be cited."""

from tests.lab.conftest import IMAGE
from tests.scripted import Script

RUN = "ran = rag.run(\"python3 -c 'from shop.tax import add_tax; print(6 * 7)'\")"


def test_a_program_runs_the_code_only_when_the_lab_is_on(api, scripted):
    program = f"{RUN}\nprint(ran.exit_code, ran.output)"
    assert "0 42" in scripted(Script(), lab=True, lab_image=IMAGE).query(program).output
    assert "lab is off" in scripted(Script(), lab_image=IMAGE).query(program).error


def test_an_answer_cites_a_run(api, scripted):
    script = Script(f"<code>{RUN}</code>", "<answer>The command prints 42 [x1].</answer>")
    result = scripted(script, lab=True, lab_image=IMAGE).ask("What does it print?")
    (cited,) = result.citations
    assert (cited.kind, cited.verified, result.verdict.valid) == ("run", True, True)
    assert "42" in cited.text
    assert "The lab has 2,048 MB of memory." in script.requests[0][-1]


def test_a_question_about_design_has_the_lab_with_less_advice(api, scripted):
    systems = []

    class Listening(Script):
        def reply(self, system, messages):
            systems.append(system)
            return super().reply(system, messages)

    script = Listening(*[f"<code>{RUN}</code>", "<answer>The command prints 42 [x1].</answer>"] * 2)
    sleuth = scripted(script, lab=True, lab_image=IMAGE)
    assert sleuth.ask("Why is tax a module?").verdict.valid
    assert sleuth.ask("What does it print?").verdict.valid
    brief, full = systems[0], systems[3]
    assert "rag.run(" in brief
    assert "You cannot run" not in brief
    assert ("background servers" in brief, "background servers" in full) == (False, True)
