"""The compiler vectorised every loop around a formula. When it does not, it says nothing and costs 20x."""

import os
import platform
import re
import subprocess

import pytest
from conftest import COMMAND, ROOT

pytestmark = [
    pytest.mark.plain,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86 instructions"),
]

# A loop that was left scalar stores single floats through a pointer. A vector loop at most spills some.
SCALAR_STORE = re.compile(r"movss +%xmm\d+,[^(%\s]*\((?!%r[sb]p\))")


def functions(path):
    """The names and instructions of the functions that make a row."""
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", path], text=True)
    return re.findall(r"<(\w+_row_\d_\d)>:\n(.*?)(?:\n\n|\Z)", listing, re.S)


def is_vectorised(code):
    return not SCALAR_STORE.search(code)


@pytest.mark.parametrize("isa", ["base", "avx2", "avx512"])
def test_every_built_in_formula_is_vectorised(isa):
    found = dict(functions(COMMAND.parent / "src" / "cpu" / f"libformulas-{isa}.a"))
    listed = re.findall(r"X\((\w+), (?:POINT|WINDOW|GATHER),", (ROOT / "src/filters/list.h").read_text())
    assert {name.rsplit("_row_")[0] for name in found} == set(listed)
    assert [name for name, code in found.items() if not is_vectorised(code)] == []


@pytest.mark.parametrize(("sine", "expected"), [("pxf_sin", True), ("__builtin_sinf", False)])
def test_the_check_tells_the_two_apart(tmp_path, sine, expected):
    source = f"""#include "cpu/formula.h"
        PXF_FORMULA(wave, float unused;) PXF_POINT(wave) {{ p->v[0] = {sine}(p->v[0]); }}
        PXF_CPU_POINT(wave, const pxf_cpu_formula wave)"""
    flags = ["-O3", "-march=x86-64-v3", "-fno-math-errno", "-fno-trapping-math", f"-I{ROOT / 'src'}"]
    command = [os.environ.get("PIXFUSE_CC", "cc"), *flags, "-xc", "-c", "-", "-o", tmp_path / "wave.o"]
    subprocess.run(command, input=source, text=True, check=True)
    assert is_vectorised(dict(functions(tmp_path / "wave.o"))["wave_row_3_3"]) == expected
