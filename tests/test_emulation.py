"""Users' kernels on the CPU, through the command: checks, gdb, printf and the choice of compiler."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

SOURCE = """\
#include "scale.h"
__global__ void shift(unsigned char *dst, const unsigned char *src, int width, int height, int by)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    T value = src[y * width + x + by];
    dst[y * width + x] = scale(value) - 60;
}

__global__ void report(int width)
{
    if (threadIdx.x == 2 && threadIdx.y == 0 && blockIdx.x + blockIdx.y == 0)
        printf("%d columns, %.2f\\n", width, 0.5f);
}

__global__ void wild(unsigned char *dst, int width, int height)
{
    *(int *)(size_t)dst[0] = width;
}
"""


@pytest.fixture
def pixels(pixfuse):
    Path("mine.cu").write_text(SOURCE)
    Path("scale.h").write_text("__device__ inline float scale(float x) { return x * 1.25f; }\n")
    pixels = np.random.default_rng(1).integers(0, 250, (30, 41), np.uint8)
    Image.fromarray(pixels).save("in.pgm")
    return pixels


def arguments(chain):
    return [
        "run",
        "in.pgm",
        "-y",
        "-o",
        "out.pgm",
        "--device",
        "cpu",
        "--load",
        "mine.cu",
        "-D",
        "T=float",
        "-f",
        chain,
    ]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_either_compiler_runs_and_checks(pixfuse, pixels, compiler, monkeypatch):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    monkeypatch.setenv("PIXFUSE_CXX", compiler)
    for options in [], ["--check"]:
        pixfuse(*arguments("shift(dst, src, width, height, 0)"), *options)
        assert np.array_equal(Image.open("out.pgm"), np.maximum(pixels * 1.25 - 60, 0).astype(np.uint8))
    os.remove("out.pgm")
    message = pixfuse(
        *arguments("shift(dst, src, width, height, 1, block=(8, 8))"), "--check", status=1
    ).stderr
    assert "mine.cu:7: kernel 'shift', thread (0, 5, 0) of block (5, 3, 0): out-of-bounds read" in message
    assert "at byte 1230 of the global buffer 'src', which has 1230 bytes" in message
    assert not Path("out.pgm").exists()


def test_a_changed_header_is_compiled_again(pixfuse, pixels):
    pixfuse(*arguments("shift(dst, src, width, height, 0)"))
    Path("scale.h").write_text("__device__ inline float scale(float x) { return x + 60; }\n")
    pixfuse(*arguments("shift(dst, src, width, height, 0)"))
    assert np.array_equal(Image.open("out.pgm"), pixels)


def test_printf(pixfuse, pixels):
    assert pixfuse(*arguments("report(width, grid=(2, 2), block=(4, 4))")).stdout == "41 columns, 0.50\n"


@pytest.mark.plain  # the sanitizer has its own handler
def test_a_crash_fails_the_launch(pixfuse, pixels):
    message = pixfuse(*arguments("wild(dst, width, height)"), status=1).stderr
    assert "mine.cu:19: kernel 'wild': illegal access through a null pointer" in message


@pytest.mark.plain
def test_gdb_stops_on_a_line(pixfuse, pixels, monkeypatch):
    if not shutil.which("gdb"):
        pytest.skip("gdb is not installed")
    monkeypatch.setenv("PIXFUSE_DEBUG", "1")
    commands = ["set breakpoint pending on", "break mine.cu:8", "run"]
    commands += [
        "condition 1 blockIdx.x == 2 && threadIdx.y == 3",
        "continue",
        "print threadIdx",
        "print value",
    ]
    line = ["gdb", "-nx", "-batch", *(word for command in commands for word in ("-ex", command)), "--args"]
    line += [pixfuse.path, *arguments("shift(dst, src, width, height, 0, block=(8, 8))"), "--threads", "1"]
    done = subprocess.run(line, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if "ptrace" in done.stderr:
        pytest.skip("this machine does not let gdb trace")
    assert "dst[y * width + x] = scale(value) - 60;" in done.stdout, done.stderr
    assert f"$1 = {{x = 0, y = 3, z = 0}}\n$2 = {pixels[3, 16]}\n" in done.stdout
