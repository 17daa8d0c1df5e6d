"""Builds and runs each program in examples/, on every device."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND, ROOT, usable_parts

pytestmark = pytest.mark.plain

EXAMPLES = ROOT / "examples"
NVCC = shutil.which("nvcc")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")

    @cache
    def thrust(on_gpu):
        """What to link for sum.cu."""
        toolkit = Path(NVCC).resolve().parent.parent
        output = folder / f"sum-{on_gpu}.o"
        host = ["c++", "-xc++", "-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP"]
        host += [f"-I{toolkit}/include", f"-I{toolkit}/include/cccl"]
        compiler = [NVCC, "-arch=native"] if on_gpu else host
        subprocess.run([*compiler, "-std=c++17", "-c", EXAMPLES / "sum.cu", "-o", output], check=True)
        return (output, "-lstdc++") + ((f"-L{toolkit}/lib64", "-lcudart_static") if on_gpu else ())

    @cache
    def build(name, extra):
        output = folder / f"{name}-{len(extra)}"
        libraries = [COMMAND.parent / "src", COMMAND.parent / "src" / "media"]
        command = [
            "cc" if name.endswith(".c") else "c++",
            "-Wall",
            "-Werror",
            f"-I{ROOT}/include",
            EXAMPLES / name,
            *extra,
        ]
        command += [f"-L{path}" for path in libraries] + [f"-Wl,-rpath,{path}" for path in libraries]
        subprocess.run([*command, "-lpixfuse", "-o", output], check=True)
        return output

    def run_example(name, device, *arguments):
        extra = ("-lpixfuse-media",) if name == "video.c" else ()
        if name.startswith("flip"):
            if not NVCC:
                pytest.skip("Thrust comes with the CUDA toolkit, which is not here")
            extra = thrust(device.startswith("cuda"))
        environment = {**os.environ, "PIXFUSE_DEVICE": device}
        done = subprocess.run(
            [build(name, extra), *arguments], cwd=EXAMPLES, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run_example


def test_a_kernel_on_decoded_frames(run, device, pixfuse, tmp_path):
    width, height = 192, 144
    frame = b"FRAME\n" + bytes([216]) * (width * height) + bytes([128]) * (width * height // 2)
    Path("in.y4m").write_bytes(f"YUV4MPEG2 W{width} H{height} F25:1 C420mpeg2\n".encode() + 3 * frame)
    if "ffmpeg" not in usable_parts():
        pytest.skip("this build has no FFmpeg")
    pixfuse("run", "in.y4m", "-o", "in.mp4", "--device", "cpu")
    run("video.c", device, tmp_path / "in.mp4", tmp_path / "out.y4m")
    frames = Path("out.y4m").read_bytes().split(b"FRAME\n")[1:]
    dy, dx = np.meshgrid(*((np.arange(n) + 0.5) / n - 0.5 for n in (height, width)), indexing="ij")
    assert len(frames) == 3
    for written in frames:
        luma = np.frombuffer(written, np.uint8, width * height).reshape(height, width)
        assert np.abs(luma - (16 + 200 * (1 - 1.6 * (dx**2 + dy**2)))).max() <= 1.5


@pytest.mark.parametrize("name", ["flip.c", "flip.cpp"])
def test_a_kernel_and_then_thrust(run, device, name):
    assert run(name, device) == "sum 2997, first 0, last 1"


def test_many_arrays(run, device):
    assert run("arrays.c", device) == f"total {sum(range(500)) / 2:g}"


def test_three_linked_files(run, device):
    assert run("darkroom.cpp", device) == f"print {sum(1 - i / 16 for i in range(16)) / 16:g}"
