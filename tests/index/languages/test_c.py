import pytest

from sleuth.index.languages import parse_code
from tests.index.linking.project import Project


def scopes(text, path="a.c"):
    parsed = parse_code(path, text, "c")
    assert parsed.problem == ""
    return {scope.id.partition("::")[2]: scope for scope in parsed.scopes[1:]}


def test_definitions_have_kinds_signatures_and_comments():
    found = scopes(
        "#ifndef A_H\n#define A_H\n"
        "/* The most. */\n#define MAX 3\n"
        "#define TWICE(x) \\\n  ((x) * 2) /* spans\n lines */\n"
        "typedef struct { int x; } point;\n"
        "typedef struct node node;\n"
        "typedef void (*callback)(int);\n"
        "enum color { RED };\n"
        "// Adds.\nint add(int a,\n        int b);\n#endif\n",
        "a.h",
    )
    assert {name: scope.kind for name, scope in found.items()} == {
        "MAX": "variable", "TWICE": "function", "point": "class", "point.x": "variable",
        "callback": "type", "color": "enum", "color.RED": "variable", "add": "function",
    }  # fmt: skip
    assert (found["MAX"].docstring, found["TWICE"].docstring) == ("The most.", "")
    assert (found["TWICE"].start_line, found["TWICE"].end_line) == (5, 7)
    add = found["add"]
    assert (add.signature, add.docstring, add.is_stub) == ("int add(int a, int b)", "Adds.", True)


@pytest.mark.parametrize(
    "text",
    [
        "MY_EXPORT int f(void) { return 0; }",
        "INLINE static int f(void) { return 0; }",
        "static int WINAPI f(void) { return 0; }",
        "EXPORTED PyMODINIT_FUNC\nf(void) { PyObject *m; }",
        "GLFWAPI monotonic_t f(void)\n{ return 0; }",
        "UINT const f(void) { return 0; }",
        "static MY_TYPE\nf(void) { return 0; }",
        "static void printflike(1, 2)\nf(const char *fmt, ...)\n{ int n; }",
        "MY_API code * MY_CALL_CONVENTION\nf(const code *c)\n{ int n; }",
        "PyObject*\nf(PyObject *self UNUSED, PyObject *args UNUSED) { int n; }",
        "void\nf(int n) {\n  if (n) { GO_ON } else { GO_OFF }\n  bind(A);\n  T n = 1;\n}",
        "JSON_PUBLIC(char *) f(void) { return 0; }",
        "MY_EXPORT(int f(void)) { return 0; }",
        "MY_DECLARE(a, b)\nint f(void) { return 0; }",
        '#ifdef __cplusplus\nextern "C" {\n#endif\nint f(void) {}\n#ifdef __cplusplus\n}\n#endif',
        "#ifdef A\nint f(int a) {\n#else\nint f(void) {\n#endif\n}",
        "#if 0\nit's prose\n#define G 1\nint g(void) {}\n#else\n#endif\nint f(void) {}",
        "int f(void) {\n  list_for_each(p, q) { p = container_of(q, struct s, m); } }",
    ],
)
def test_macros_and_conditionals_do_not_hide_a_function(text):
    assert list(scopes(text)) == ["f"]


def test_a_macro_after_a_condition_or_a_cast_is_still_a_call():
    project = Project({"a.c": """
        #define A_X(x) x
        #define B_X(x) x
        void f(int n) { if (n) A_X(n); (void) B_X(n); }
    """})  # fmt: skip
    assert project.targets("a.c::f") == {"a.c::A_X", "a.c::B_X"}


def test_a_call_goes_through_a_prototype_to_the_definition():
    project = Project({
        "include/lib.h": '#include "lib/core.h"',
        "include/lib/core.h": "int run(void); int missing(void);",
        "src/run.c": "int run(void) { return 0; }",
        "app/main.c": "#include <lib.h>\n#include <stdio.h>\n"
            "int main() { run(); missing(); puts(0); }",
    })  # fmt: skip
    assert project.targets("app/main.c::main") == {"src/run.c::run", "include/lib/core.h::missing"}
    assert project.sites == set()
    origins = {i.module: i.origin for i in project.links["app/main.c"].imports}
    assert origins == {"<lib.h>": "internal", "<stdio.h>": "stdlib"}


def test_a_static_function_is_seen_only_by_its_file_and_those_that_include_it():
    project = Project({
        "a.c": "static void f(void); void a(void) { f(); } void f(void) {}",
        "b.c": "static void f(void) {} void b(void) { f(); }",
        "c.c": "void f(void); void c(void) { f(); }",
        "d.c": '#include "b.c"\nvoid d(void) { f(); }',
    })  # fmt: skip
    found = [project.targets(f"{name}.c::{name}") for name in "abcd"]
    assert found == [{"a.c::f"}, {"b.c::f"}, {"c.c::f"}, {"b.c::f"}]


def test_each_platform_calls_its_own_definition_and_shared_code_calls_all():
    call = '#include "os.h"\nvoid g(void) { nap(); }'
    project = Project({
        "os.h": "void nap(void);", "shared.c": call, "unix/loop.c": call,
        **dict.fromkeys(["unix/nap.c", "win/nap.c", "tests/fake.c"], "void nap(void) {}"),
    })  # fmt: skip
    assert project.targets("unix/loop.c::g") == {"unix/nap.c::nap"}
    assert project.targets("shared.c::g") == {"unix/nap.c::nap", "win/nap.c::nap"}


def test_a_name_that_no_included_header_declares_is_only_a_site():
    project = Project({
        "win/compat.h": "#define snprintf(b) b", "unix/a.c": "void f(void) { snprintf(0); }",
    })  # fmt: skip
    assert (project.targets("unix/a.c::f"), project.sites) == (set(), {("calls", "snprintf")})


def test_fields_callbacks_and_macro_bodies_have_edges():
    project = Project({"a.c": """
        typedef struct loop_s loop_t;
        struct loop_s { union { int fd; }; void (*done)(int); };
        void stop(int n) {}
        #define STOP(f) do { f(); stop(1); } while (0)
        void run(loop_t *loop, void (*stop)(int)) { loop->done(loop->fd); stop(1); }
        struct loop_s fixed = { .done = stop };
    """})  # fmt: skip
    assert project.targets("a.c::run") == {"a.c::loop_s.done"}
    assert project.targets("a.c::run", "references") >= {"a.c::loop_s.fd", "a.c::loop_t"}
    assert project.targets("a.c::STOP") == {"a.c::stop"}
    assert "a.c::stop" in project.targets("a.c::fixed", "references")


def test_definitions_around_a_syntax_error_are_kept():
    parsed = parse_code("a.c", "int a(void) {}\nint b(void) { x = = ; }\nint c(void) {}\n", "c")
    assert [scope.name for scope in parsed.scopes[1:]] == ["a", "b", "c"]
    assert "line 2" in parsed.problem
