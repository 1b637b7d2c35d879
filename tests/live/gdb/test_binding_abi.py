"""The binding against the headers: it must have every function, member and value that they do."""

import ctypes
import enum
import re
import sys

import pytest
from harness import compile_program, products, run

sys.path.insert(0, str(products.BUILD / "python"))
from gompd import Error, abi, enums, errors, inspect_abi, records  # noqa: E402

PUBLIC = sorted(products.INCLUDE.glob("*.h"))
PRIVATE = [products.SOURCE / "src" / name for name in ("host/host.h", "inspect/inspect.h",
                                                       "debugger/look.h")]
ENUMS = {
    "ompt_state_t": enums.State, "ompt_frame_flag_t": enums.FrameFlag, "ompd_scope_t": enums.Scope,
    "ompd_team_generator_t": enums.TeamGenerator,
    **{f"gompd{re.sub('[A-Z]', lambda match: '_' + match[0].lower(), kind.__name__)}_t": kind
       for kind in enums.Choice.__subclasses__()},
}
STRUCTS = {
    **{name: kind for module in (abi, inspect_abi) for name, kind in vars(module).items()
       if name.endswith("_t") and isinstance(kind, type)},
    **{record.c_name: record.struct for record in records.Record.__subclasses__()},
}


def code(headers):
    return re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in headers), flags=re.DOTALL)


def definitions(kind, headers):
    return {name: body for body, name in
            re.findall(rf"typedef {kind} \w+ {{(.*?)}} (\w+);", code(headers), re.DOTALL)}


def members(body):
    return [(re.search(r"\(\*(\w+)\)", each) or re.search(r"(\w+)(\[\w+\])?\s*$", each))[1]
            for each in body.split(";")[:-1]]


def enumerators(body):
    return re.findall(r"(\w+)(?: = \w+)?\s*(?:,|$)", body)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """The value of each expression that the tests need, as the C compiler has it."""
    expressions = [name for body in definitions("enum", PUBLIC + PRIVATE).values()
                   for name in enumerators(body)]
    expressions += re.findall(r"#define ([A-Z_]+) +[\d(]", code(PUBLIC + PRIVATE))
    for struct, body in definitions("struct", PUBLIC + PRIVATE).items():
        expressions.append(f"sizeof({struct})")
        for member in members(body):
            expressions += [f"offsetof({struct}, {member})", f"sizeof((({struct} *)0)->{member})"]
    source = tmp_path_factory.mktemp("abi") / "abi.c"
    source.write_text("".join(f'#include "{header}"\n' for header in PUBLIC + PRIVATE)
                      + "int main(void) {\n"
                      + "".join(f'printf("%lld\\n", (long long){each});\n' for each in expressions)
                      + "}\n")
    program = compile_program(source, f"-I{products.SOURCE}/src", openmp=False)
    return dict(zip(expressions, map(int, run(program).stdout.split())))


def shape(parameter):
    """Of a C parameter: "pointer", or its width."""
    if "*" in parameter or "visitor_t" in parameter:
        return "pointer"
    kind = parameter.split()[0]
    return 4 if kind == "int" or kind in definitions("enum", PUBLIC) else 8


def ctypes_shape(kind):
    return ctypes.sizeof(kind) if getattr(kind, "_type_", None) in tuple("iIlLqQ") else "pointer"


def test_every_function_is_bound_with_its_parameters():
    declared = {name: [shape(each) for each in parameters.split(",") if each != "void"]
                for name, parameters in re.findall(r"^ompd_rc_t (\w+)\((.*?)\);", code(PUBLIC),
                                                   re.DOTALL | re.MULTILINE)}
    assert sum(name.startswith("ompd_") for name in declared) == 37
    assert {name: list(map(ctypes_shape, parameters))
            for name, parameters in abi.FUNCTIONS.items()} == declared


def test_every_function_is_behind_a_method():
    package = products.SOURCE / "src/python/gompd"
    text = (package / "handles.py").read_text() + (package / "library.py").read_text()
    assert [name for name in abi.FUNCTIONS if f'"{name}"' not in text] == []


def test_every_struct_has_every_member_in_its_place(compiled):
    for name, body in definitions("struct", PUBLIC + PRIVATE).items():
        struct = STRUCTS[name]
        assert [(member, getattr(struct, member).offset, getattr(struct, member).size)
                for member, _ in struct._fields_] == [
            (member, compiled[f"offsetof({name}, {member})"],
             compiled[f"sizeof((({name} *)0)->{member})"]) for member in members(body)], name
        assert ctypes.sizeof(struct) == compiled[f"sizeof({name})"]


def test_every_enumerator_has_its_value(compiled):
    bodies = definitions("enum", PUBLIC)
    codes = [compiled[name] for name in enumerators(bodies.pop("ompd_rc_t"))]
    assert sorted(kind.code for kind in (Error, *errors._BY_CODE.values())) == codes[1:]
    for name, body in bodies.items():
        bound = ENUMS[name].__members__
        assert len(bound) == len(enumerators(body)), name
        for enumerator, (short, member) in zip(enumerators(body), bound.items()):
            assert (enumerator.upper().endswith("_" + short), member.value) == (
                True, compiled[enumerator]), enumerator


def test_constants(compiled):
    for module, prefix in ((abi, "GOMPD_"), (inspect_abi, "INSPECT_")):
        constants = {name: value for name, value in vars(module).items()
                     if type(value) is int and name != "API_VERSION"}
        assert constants == {name: compiled[prefix + name] for name in constants} != {}
    assert all(compiled[f"OMPD_THREAD_ID_{kind.name}"] == kind for kind in enums.ThreadIdKind)


def test_a_newer_library_may_give_values_that_have_no_name():
    assert isinstance(enums.WaitKind(99), enum.Enum) and enums.WaitKind(99) == 99


def test_the_binding_does_not_import_gdb():
    assert "gompd.handles" in sys.modules
    assert not [name for name in sys.modules if name == "gdb" or name.startswith("gompd.gdb")]
