"""The disk cache of compiled code, through the command."""

import os
import subprocess
import time
from pathlib import Path

import pytest


@pytest.fixture(params=["nvrtc", "c++"])
def cache(request, pixfuse, monkeypatch, tmp_path):
    """A fresh cache, and k.cu, whose one kernel is named by a header two includes away."""
    if request.param == "c++":
        monkeypatch.setenv("PIXFUSE_NVRTC", "none")
    monkeypatch.setenv("PIXFUSE_CACHE", str(tmp_path / "new" / "cache"))
    for folder in ["near", "far"]:
        Path(folder).mkdir()
    Path("k.cu").write_text('#include "outer.h"\n__global__ void NAME(int *p) { *p = 1; }\n')
    Path("outer.h").write_text("#include <name.h>\n")
    Path("far/name.h").write_text("#ifndef NAME\n#define NAME first\n#endif\n")
    return tmp_path / "new" / "cache"


INSPECT = ["inspect", "k.cu", "-Inear", "-Ifar"]


def kernel_name(pixfuse, *options):
    return pixfuse.json(*INSPECT, *options)["kernels"][0]["name"]


def entries(cache):
    return {path.name: path.stat().st_ino for path in cache.glob("*.pxf")}


def test_an_entry_is_reused_until_anything_changes(pixfuse, cache):
    assert kernel_name(pixfuse) == "first"
    stored = entries(cache)
    assert kernel_name(pixfuse) == "first" and entries(cache) == stored and len(stored) == 1
    assert cache.stat().st_mode & 0o777 == 0o700
    assert kernel_name(pixfuse, "-DNAME=given") == "given"
    header = Path("far/name.h")
    times = header.stat()
    header.write_text(header.read_text().replace("first", "other"))
    os.utime(header, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert kernel_name(pixfuse) == "other"
    Path("near/name.h").write_text("#define NAME nearer\n")
    assert kernel_name(pixfuse) == "nearer"


def test_a_header_that_a_macro_names_is_not_missed(pixfuse, cache):
    Path("outer.h").write_text('#define HEADER "far/name.h"\n#include HEADER\n')
    assert kernel_name(pixfuse) == "first"
    Path("far/name.h").write_text("#define NAME second\n")
    assert kernel_name(pixfuse) == "second"


def test_a_damaged_or_exposed_entry_is_rebuilt(pixfuse, cache):
    kernel_name(pixfuse)
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    for damaged in [b"", whole[: len(whole) // 2], whole.replace(b"first", b"wrong")]:
        entry.write_bytes(damaged)
        assert kernel_name(pixfuse) == "first" and entry.read_bytes() != damaged
    entry.chmod(0o666)
    assert kernel_name(pixfuse) == "first" and entry.stat().st_mode & 0o777 == 0o600


def test_a_cache_that_others_can_write_or_that_cannot_be_made_is_not_used(pixfuse, cache, monkeypatch):
    cache.mkdir(parents=True)
    cache.chmod(0o777)
    assert kernel_name(pixfuse) == "first" and not entries(cache)
    assert "others can write" in pixfuse("devices").stdout
    monkeypatch.setenv("PIXFUSE_CACHE", str(Path("k.cu/cache").absolute()))
    assert kernel_name(pixfuse) == "first"


def test_the_least_recently_used_entries_go(pixfuse, cache, monkeypatch):
    kernel_name(pixfuse)
    (used,) = cache.iterdir()
    size = used.stat().st_size
    idle, draft, foreign = cache / f"{1:016x}.pxf", cache / f"{2:016x}.pxf-draft", cache / "notes.txt"
    for path in [idle, draft, foreign, used]:
        path.write_bytes(used.read_bytes())
        os.utime(path, (0, 2000 if path == idle else 1000))
    monkeypatch.setenv("PIXFUSE_CACHE_MB", str(2.5 * size / 2**20))
    kernel_name(pixfuse)
    kernel_name(pixfuse, "-DNAME=other")
    assert used.exists() and foreign.exists() and not idle.exists() and not draft.exists()
    assert len(entries(cache)) == 2


@pytest.mark.plain
def test_racing_and_killed_processes(pixfuse, cache, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    racers = [
        subprocess.Popen([pixfuse.path, *INSPECT], stdout=subprocess.PIPE, text=True) for _ in range(20)
    ]
    for victim in racers[16:]:
        time.sleep(0.1)
        victim.kill()
    outputs = [racer.communicate()[0] for racer in racers]
    assert all("first(int *)" in output for output in outputs[:16])
    assert kernel_name(pixfuse) == "first" and len(entries(cache)) == 1
