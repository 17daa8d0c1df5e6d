"""The Python package under test, and the examples in the docs."""

import os
import re
import sys
from pathlib import Path

import pytest
from conftest import COMMAND, ROOT, needs_sanitizer

BUILT_PACKAGE = COMMAND.parent / "python"


def import_pixfuse():
    """The build's package, or with $PIXFUSE_TEST_WHEEL the installed one."""
    if os.environ.get("PIXFUSE_TEST_WHEEL"):
        return __import__("pixfuse")
    if not (BUILT_PACKAGE / "pixfuse" / "_native.abi3.so").exists():
        pytest.skip("this build has no Python package", allow_module_level=True)
    if needs_sanitizer(BUILT_PACKAGE / "pixfuse" / "_native.abi3.so"):
        pytest.skip("the sanitized package is tested by itself, with ASan preloaded", allow_module_level=True)
    sys.path.insert(0, str(BUILT_PACKAGE))
    return __import__("pixfuse")


def python_environment(**more):
    """For another interpreter to import the same package."""
    return {**os.environ, "PYTHONPATH": str(Path(import_pixfuse().__file__).parent.parent), **more}


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / "docs" / page).read_text(), re.M | re.S)
