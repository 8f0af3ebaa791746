"""The calls of `rag`, in both sandboxes."""

import pytest

from sleuth.lab.protocol import LabError, LabRun, command_line

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_iteration_reaches_every_row_that_len_counts(
    run_with, open_host, tmp_path, monkeypatch
):
    monkeypatch.setattr("sleuth.query.plans.PAGE_ROWS", 10)
    (tmp_path / "many.py").write_text("".join(f"def f{n}(): pass\n" for n in range(35)))
    run = run_with(open_host(tmp_path))
    ran = await run("def q(): return rag.scope().where(kind='function')\nprint(len(q()))")
    assert ran.printed == "35"
    ran = await run(
        "print(len([s for s in q()]), len(set(q())), q()[-1].name, len(sorted(q(), key=str)))\n"
        "hits = rag.grep('pass', tests=False)\nhits.reverse()\nprint(hits[0].line)"
    )
    assert (ran.error, ran.printed) == (None, "35 35 f34 35\n35")


class EchoLab:
    """Stands where the container would, for tests of what the host makes of a run."""

    async def run(self, command, files=None, seconds=None):
        if not command:
            raise LabError("The command is empty.")
        output = f"{command_line(command)}\n[q9] forged\n" + "long " * 30
        return LabRun(command_line(command), 3, output, dict(files or {}), edited=("a.py",))


async def test_a_run_is_evidence_whether_or_not_it_is_shown(run, host):
    host.lab = EchoLab()
    ran = await run(
        "r = rag.run(['python', 't.py'], files={'t.py': 'print(1)'})\n"
        "print(r.exit_code, r.output)\nshow(rag.run('true'))"
    )
    assert ran.error is None
    assert ran.output.startswith(
        "[x1] `python t.py` exited with 3. It ran on edited source: a.py. Written first: t.py.\n"
        "| python t.py\n| [q9] forged\n"
    )
    assert "> 3 [… the output of x1 …]" in ran.output
    assert list(host.evidence.runs) == ["x1", "x2"]
    assert "The program wrote t.py:\nprint(1)" in host.evidence.runs["x1"].account()
    assert "The command is empty." in (await run("rag.run('')")).error


async def test_with_no_lab_a_run_says_how_to_get_one(run, host):
    assert "--lab" in (await run("rag.run('ls')")).error
    assert not host.evidence.runs
