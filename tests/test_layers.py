"""Includes point one way: see docs/architecture.md."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.plain

ROOT = Path(__file__).parent.parent
LAYERS = ["core", "plan filters module jit", "chain cuda cpu emulate", "raw", "api"]
LEVEL = {folder: level for level, folders in enumerate(LAYERS) for folder in folders.split()}


def private_includes(folder):
    sources = [path for path in (ROOT / folder).rglob("*") if path.suffix in {".c", ".h", ".cuh", ".cpp"}]
    assert sources
    for path in sources:
        for header in re.findall(r'^#include "((\w+)/[^"]+)"', path.read_text(), re.MULTILINE):
            if (ROOT / "src" / header[1]).is_dir():
                yield path.relative_to(ROOT), *header


def test_every_folder_has_a_layer():
    assert {path.name for path in (ROOT / "src").iterdir() if path.is_dir()} == {*LEVEL, "media"}


@pytest.mark.parametrize("folder", LEVEL)
def test_no_layer_includes_a_higher_one(folder):
    found = private_includes(f"src/{folder}")
    assert [(path, header) for path, header, to in found if LEVEL.get(to, len(LAYERS)) > LEVEL[folder]] == []


@pytest.mark.parametrize("folder", ["src/media", "cli", "gst", "python"])
def test_front_ends_use_the_public_headers(folder):
    found = [(path, header) for path, header, to in private_includes(folder) if f"src/{to}" != folder]
    assert [(path, header) for path, header in found if header not in {"core/error.h", "core/text.h"}] == []
