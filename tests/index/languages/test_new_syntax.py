"""Valid code that a grammar lacks, or reads wrongly."""

import pytest

from tests.index.linking.project import Project


@pytest.mark.parametrize(
    "parameters",
    ["T = Pot", "T: Pot = Pot, *Ts = *tuple[int, str]", "\n  T = Pot,\n  **P = [int]\n"],
)
def test_a_default_leaves_a_type_parameter_what_it_is(parameters):
    project = Project(
        {
            "a.py": "class Pot:\n  def boil(self): ...\n"
            f"class Shelf[{parameters}]:\n  def take(self) -> T: ...\n"
            "type Many[T = int] = list[T]\n"
            "def cook[U = int](shelf: Shelf[Pot], n=[1]): shelf.take().boil()\n"
        }
    )
    assert project.parsed["a.py"].problem == ""
    assert project.targets("a.py::cook") == {"a.py::Shelf.take", "a.py::Pot.boil"}


def test_the_members_of_an_extension_block_extend_its_receiver():
    project = Project(
        {
            "a.cs": """
            namespace Packing;
            class Box { public int Size() => 1; }
            class Bag { }
            static class More {
                extension(Box box) {
                    public int Doubled() => box.Size();
                    public bool IsEmpty => false;
                    public static Box Make() => null;
                }
                extension(Bag bag) { public int Doubled() => 2; }
            }
            class User { void Run(Box b) { Box.Make().Doubled(); var e = b.IsEmpty; } }
            """
        }
    )
    assert project.targets("a.cs::User.Run") == {"a.cs::More.Doubled", "a.cs::More.Make"}
    assert "a.cs::More.IsEmpty" in project.targets("a.cs::User.Run", "references")
    assert project.targets("a.cs::More.Doubled") == {"a.cs::Box.Size"}


@pytest.mark.parametrize(
    "before",
    [
        "WRAP0(reset)\nWRAP0x(bell)\n",
        "K(reset)\n\n",
        "void a(int k) { switch (k) { H(A) H(B) } }\n",
    ],
)
def test_a_c_function_after_a_macro_with_no_semicolon_is_found(before):
    text = before + "static PyObject*\nas_set(Screen *self, PyObject *args UNUSED) { return 0; }\n"
    last = Project({"a.c": text}).parsed["a.c"].scopes[-1]
    assert (last.name, last.start_line) == ("as_set", before.count("\n") + 1)
