"""The examples in the README and the manual run, and the generated reference is current.

A page's code blocks run in order, in one folder that holds sample pictures and the files of examples/.
A block whose first line is a comment with a file's name is saved under that name. In shell blocks, the lines
that start with `pixfuse` run, unless they need a screen, a GPU or a file that the page does not give.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from conftest import COMMAND, ROOT

pytestmark = pytest.mark.plain

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
STILLS = (".png", ".jpg", ".webp", ".tif", ".tiff", ".ppm")
CLIPS = (".mp4", ".mkv", ".mov", ".y4m")


def blocks_of(page):
    return re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(encoding="utf-8"), re.M | re.S)


def make_sample(path):
    """A noisy picture or a clip of three frames, in the format that the name asks for."""
    source = "testsrc2=size=192x128:rate=25,noise=alls=20:allf=t"
    frames = "3" if path.suffix in CLIPS else "1"
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", source, "-frames:v", frames, path], check=True
    )


def provide(words, folder):
    """Makes the inputs that a command line names, and clears its output. False if it cannot run here."""
    for before, word in zip(["", *words], words, strict=False):
        path = folder / word.replace("*", "sample")
        if word == "play" or word.startswith("cuda") or word.isupper() and before in ("-f", "run"):
            return False
        if before == "-o":
            path.unlink(missing_ok=True)
        elif before == "--load" or path.suffix in (".cu", ".c", ".ptx"):
            if not path.exists():
                return False
        elif path.suffix in STILLS + CLIPS and not path.exists():
            make_sample(path)
    for table in re.findall(r"[\w-]+\.cube", " ".join(words)):
        shutil.copy(ROOT / "tests" / "samples" / "warm.cube", folder / table)
    return True


def run(command, folder):
    path = f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PIXFUSE_DEVICE": "cpu"}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace"
    )
    assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"


def run_shell_block(text, folder):
    count = 0
    for line in text.replace("\\\n", " ").splitlines():
        line = line.removeprefix("$ ").removeprefix("build/")
        if not line.startswith("pixfuse "):
            continue
        if provide(shlex.split(line, comments=True), folder):
            run(["bash", "-o", "pipefail", "-c", line], folder)
            count += 1
        else:
            print("not run:", line)
    return count


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg makes the samples")
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    shutil.copy(ROOT / "tests" / "samples" / "mine.cu", tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    count = 0
    for language, text in blocks_of(page):
        if named := re.match(r"(?://|/\*|#) *([\w-]+\.\w+)\b", text):
            (tmp_path / named[1]).write_text(text)
        if language in ("sh", "bash", "console"):
            count += run_shell_block(text, tmp_path)
    if not count:
        pytest.skip("it has no example that can run here")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!\w+:)([\w./-]+\.\w+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_filter_reference_is_current():
    run([sys.executable, ROOT / "tools" / "filter_reference.py", "--check", COMMAND], ROOT)


def test_the_first_filter_takes_under_ten_lines():
    _, vignette = blocks_of(ROOT / "docs" / "writing-filters.md")[0]
    assert "PXF_FILTER(vignette" in vignette and len(vignette.splitlines()) < 10
