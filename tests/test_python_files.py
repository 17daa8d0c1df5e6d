"""Files from Python, and the examples of docs/python.md."""

import importlib.util
import io
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from conftest import ROOT, usable_parts
from package import examples, import_pixfuse, python_environment

pxf = import_pixfuse()
pytestmark = pytest.mark.skipif(
    not {"libvips", "ffmpeg"} <= usable_parts(), reason="needs libvips and FFmpeg"
)

PHOTO = np.random.default_rng(0).integers(0, 256, (30, 41, 3), np.uint8)


@pytest.fixture
def clip(pixfuse):
    inputs = ["-f", "lavfi", "-i", "testsrc2=s=64x48:r=10:d=1", "-f", "lavfi", "-i", "sine=d=1"]
    subprocess.run(["ffmpeg", "-v", "error", *inputs, "-c:v", "ffv1", "-c:a", "flac", "clip.mkv"], check=True)
    return Path("clip.mkv")


def decoded(path, *options):
    return subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, *options, "-"])


def test_stills(pixfuse, device):
    PIL.Image.fromarray(PHOTO).save("in.png")
    result = pxf.invert(pxf.read("in.png", device), device=device)
    assert result.device == device
    result.save("out.png")
    np.testing.assert_array_equal(PIL.Image.open("out.png"), 255 - PHOTO)
    np.testing.assert_array_equal(PIL.Image.open(io.BytesIO(result._repr_png_())), 255 - PHOTO)
    with pytest.raises(pxf.Error, match="exists"):
        pxf.save(PHOTO, "out.png")
    pxf.save(PHOTO, "out.png", "bgr24", overwrite=True)
    np.testing.assert_array_equal(
        pxf.invert(PIL.Image.open("out.png"), device=device), 255 - PHOTO[..., ::-1]
    )


def test_frames_outlive_their_reader(clip):
    with pxf.open(clip, "cpu") as reader:
        assert (reader.format, reader.width, reader.height, reader.rate) == ("yuv420p", 64, 48, 10)
        frames = list(reader)
        reader.seek(0.5)
        assert next(reader).time == pytest.approx(0.5)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(10) / 10)
    assert b"".join(frame.numpy().tobytes() for frame in frames) == decoded(clip, "-f", "rawvideo")
    assert PIL.Image.open(io.BytesIO(frames[0]._repr_png_())).size == (64, 48)
    with pytest.raises(ValueError, match="closed"):
        next(reader)


def test_a_clip_comes_out_as_from_the_command(clip, pixfuse):
    chain = pxf.Chain("nlmeans(search=5, frames=1) | noise(3)", "cpu")
    pixfuse("run", clip, "-o", "command.mkv", "-f", chain.text, "--codec", "ffv1", "--device", "cpu")
    assert chain.run_file(clip, "whole.mkv", codec="ffv1") == 10
    with pxf.open(clip, "cpu") as reader, pxf.Writer("frames.mkv", source=reader, codec="ffv1") as writer:
        for frame in chain.map(reader):
            writer.write(frame)
    for name in ("whole.mkv", "frames.mkv"):
        assert decoded(name, "-f", "framemd5") == decoded("command.mkv", "-f", "framemd5")


def test_failures_leave_no_file(clip):
    with pytest.raises(TypeError), pxf.Writer("out.mkv", device="cpu", codec="ffv1") as writer:
        writer.write(PHOTO)
        writer.write(None)
    pxf.Writer("dropped.mkv", device="cpu", codec="ffv1").write(PHOTO)
    with pytest.raises(OSError, match="absent.png"):
        pxf.read("absent.png", "cpu")
    with pytest.raises(TypeError, match="qualty"):
        pxf.save(PHOTO, "out.jpg", qualty=3)
    assert os.listdir() == ["clip.mkv"]


def test_what_an_output_cannot_hold_is_a_warning(clip):
    with pytest.warns(RuntimeWarning, match="audio"):
        pxf.Chain("", "cpu").run_file(clip, "out.y4m")


def test_an_interrupt_stops_a_file(clip):
    script = (
        "import pixfuse; print(flush=True); "
        "pixfuse.Chain('resize(1500, 1500) | nlmeans(search=21)', 'cpu').run_file('clip.mkv', 'out.mkv')"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script],
        env=python_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        child.stdout.readline()
        time.sleep(0.5)
        child.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in child.communicate()[1]
    assert os.listdir() == ["clip.mkv"]


def test_exit_and_fork_with_open_files(clip):
    script = """
import os, pixfuse
reader = pixfuse.open("clip.mkv", "cpu")
writer = pixfuse.Writer("out.mkv", source=reader)
frame = next(reader)
writer.write(frame)
if os.fork() == 0:
    try:
        next(reader)
    except pixfuse.DeviceError:
        print(pixfuse.invert(frame, device="cpu").width)
else:
    assert os.wait()[1] == 0
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=python_environment(), timeout=60)
        == b"64\n"
    )
    assert os.listdir() == ["clip.mkv"]


def test_the_examples_in_the_docs(pixfuse):
    shutil.copy(ROOT / "examples" / "flip.cu", ".")
    has_torch = "cuda:0" in usable_parts() and importlib.util.find_spec("torch")
    names = {}
    for example in examples("python.md", "python"):
        if has_torch or "import torch" not in example:
            exec(example, names)
    assert names["flipped"].shape == (240, 320)


def test_the_slurm_script_in_the_docs(pixfuse, tmp_path):
    Path("raw").mkdir()
    for i in range(5):
        pxf.save(PHOTO, f"raw/{i}.png")
    script = next(text for text in examples("python.md", "sh") if "SBATCH" in text).replace(
        "/data", str(tmp_path)
    )
    for task in range(2):
        slurm = {
            "SLURM_ARRAY_TASK_ID": str(task),
            "SLURM_ARRAY_TASK_COUNT": "2",
            "PATH": f"{pixfuse.path.parent}:{os.environ['PATH']}",
        }
        subprocess.run(["bash", "-c", script], env=os.environ | slurm, check=True)
        assert len(os.listdir("clean")) == (3, 5)[task]
