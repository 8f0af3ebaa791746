from sleuth.processes import Child

ECHO = """
import os

def main(parent):
    parent.send((os.path.samestat(os.fstat(0), os.stat(os.devnull)), parent.inbox.get()))
"""


def test_a_child_gets_its_requests_and_leaves_standard_input_alone(tmp_path, monkeypatch):
    (tmp_path / "echoing.py").write_text(ECHO)
    monkeypatch.syspath_prepend(tmp_path)
    child = Child("echoing")
    child.send("hello")
    assert child.receive() == (True, "hello")
    child.close()
