"""The library as a guest in another program, and what its binaries and headers show of it."""

import re
import subprocess

import pytest
from conftest import COMMAND, PATIENCE, ROOT

BUILD = COMMAND.parent
LIBRARIES = {
    "pixfuse": BUILD / "src" / "libpixfuse.so",
    "pixfuse-media": BUILD / "src" / "media" / "libpixfuse-media.so",
}
HEADERS = sorted((ROOT / "include" / "pixfuse").glob("*.h*"))


def output(*command):
    return subprocess.check_output(command, text=True)


def symbols(library, *options):
    return {
        line.split()[0].partition("@")[0]
        for line in output("nm", "--portability", *options, library).splitlines()
    }


@pytest.mark.parametrize(
    "scenario", ["load", "threads", "context", "fork-first", "fork-after", "exit", "unload"]
)
def test_as_a_guest(device, scenario, monkeypatch):
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")
    if scenario == "context" and not device.startswith("cuda"):
        pytest.skip("only a GPU has a current context")
    done = subprocess.run(
        [BUILD / "tests" / "guest", LIBRARIES["pixfuse"], device, scenario],
        capture_output=True,
        timeout=PATIENCE,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_the_cpp_header(device):
    subprocess.run([BUILD / "tests" / "test_cpp", device], check=True)


@pytest.mark.plain
def test_the_exported_symbols_are_those_listed():
    listed = set((ROOT / "tests" / "exported_symbols.txt").read_text().split())
    declared = {
        name
        for header in HEADERS
        for name in re.findall(r"^PXF_API [^(]*?(pxf_\w+)\(", header.read_text(), re.M)
    }
    exported = set().union(
        *(symbols(library, "--dynamic", "--defined-only") for library in LIBRARIES.values())
    )
    exported -= {"__bss_start", "_edata", "_end"}  # the linker's
    assert exported == declared
    assert exported == listed


@pytest.mark.plain
def test_the_library_has_no_state_and_needs_only_libc():
    library = LIBRARIES["pixfuse"]
    needed = re.findall(r"NEEDED.*\[([a-z]+)", output("readelf", "--dynamic", library))
    assert set(needed) <= {"libc", "libm", "libdl", "libpthread", "ld"}
    assert not symbols(library, "--dynamic", "--undefined-only") & {
        "abort",
        "exit",
        "puts",
        "perror",
        "stderr",
        "system",
        "popen",
        "setenv",
        "setlocale",
        "pthread_atfork",
        "__cxa_atexit",
    }
    table = output("objdump", "--syms", library)
    writable = set(re.findall(r"O \.(?:bss|data)\t\w+\s+(\S+)$", table, re.M))
    assert {name for name in writable if not re.match(r"__|completed\.", name)} == set()


@pytest.mark.plain
@pytest.mark.parametrize("header", HEADERS, ids=lambda header: header.name)
def test_each_header_compiles_alone(header):
    compilers = [["c++", "-xc++", "-std=c++17"]] + (
        [["cc", "-xc", "-std=c11"]] if header.suffix == ".h" else []
    )
    for compiler in compilers:
        strict = [
            "-Wall",
            "-Wextra",
            "-Wpedantic",
            "-Wshadow",
            "-Wconversion",
            "-Werror",
            "-fsyntax-only",
            f"-I{ROOT}/include",
            "-",
        ]
        subprocess.run(
            [*compiler, *strict], input=f"#include <pixfuse/{header.name}>\n" * 2, text=True, check=True
        )
