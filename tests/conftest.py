"""What the pytest files share: the built command, the devices present and the public test files."""

import json
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
COMMAND = Path(os.environ.get("PIXFUSE_COMMAND", ROOT / "build" / "pixfuse")).resolve()
DATA = Path(os.environ.get("PIXFUSE_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()
SCREEN = 160, 120
PATIENCE = 600  # seconds; only ends a test that hangs


def pytest_configure(config):
    # A sanitizer's finding must not pass for the exit status 1 that a test expects.
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):
        os.environ[name] = f"{os.environ.get(name, '')}:exitcode=99"
    os.environ["LSAN_OPTIONS"] = f"suppressions='{ROOT}/tests/leaks.txt':print_suppressions=0"
    config.addinivalue_line("markers", "plain: too slow, or not meaningful, under sanitizers")


class Command:
    """Runs the command in one folder: `pixfuse("run", "a.png", "-o", "b.png", status=0)`."""

    path = COMMAND

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, status=0, text=True, **options):
        done = subprocess.run(
            [self.path, *map(str, arguments)], cwd=self.folder, capture_output=True, text=text, **options
        )
        assert status in (None, done.returncode), done.stderr
        return done

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)


def needs_sanitizer(library):
    """Whether loading a shared library would abort this process, for want of ASan."""
    return b"libasan" in library.read_bytes() and "libasan" not in Path("/proc/self/maps").read_text()


@cache
def usable_parts():
    """The names that `pixfuse devices` reports as ready."""
    return {part["name"] for part in Command(ROOT).json("devices") if part["usable"]}


@pytest.fixture
def pixfuse(tmp_path, monkeypatch):
    """The command. It and the test both work in a fresh folder."""
    monkeypatch.chdir(tmp_path)
    return Command(tmp_path)


@pytest.fixture(params=["cpu", "emulate", "cuda:0"])
def device(request):
    """Each device in turn, skipping those that are absent."""
    if {"emulate": "c++"}.get(request.param, request.param) not in usable_parts():
        pytest.skip(f"no {request.param} device here")
    return request.param


@pytest.fixture
def display():
    """A virtual X display. Its keys do not repeat, however late a release comes."""
    if "player" not in usable_parts() or not shutil.which("Xvfb") or not shutil.which("xdotool"):
        pytest.skip("this needs a build with the player, Xvfb and xdotool")
    command = f"Xvfb -displayfd 1 -noreset -r -nolisten tcp -screen 0 {SCREEN[0]}x{SCREEN[1]}x24".split()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip(f"the public test files are not at {DATA}; set PIXFUSE_TEST_DATA")
    return DATA
