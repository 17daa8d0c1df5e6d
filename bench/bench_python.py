"""What a call from Python costs, beside `pixfuse bench`, CuPy and torch.compile.

usage: bench_python.py [cpu] [calls] [tensor]
"""

import importlib.util
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from cases import TENSOR
from timing import host_median

COMMAND = Path(os.environ.get("PIXFUSE_COMMAND", Path(__file__).resolve().parent.parent / "build/pixfuse"))
sys.path.insert(0, str(COMMAND.parent / "python"))
import pixfuse  # noqa: E402

RING = 24
SCALE = """extern "C" __global__ void scale(float *values, int count, float factor)
{ if (threadIdx.x < count) values[threadIdx.x] *= factor; }"""


def command_us(chain: str, size: str) -> float:
    arguments = ["bench", "-f", chain, "--input", size, "--device", "cpu", "--seconds", "0.15", "--json"]
    return float(json.loads(subprocess.check_output([COMMAND, *arguments]))["median_us"])


def on_ring(chain: Callable[[Any], Any], ring: list[Any], frame: int) -> None:
    chain(ring[frame])


def cpu() -> None:
    rng = np.random.default_rng(0)
    for text, width, height in [
        ("invert", 64, 64),
        ("gaussian(2)", 64, 64),
        ("adjust(saturation=1.2) | invert", 1920, 1080),
        ("gaussian(2)", 1920, 1080),
        (TENSOR.chain, 1920, 1080),
    ]:
        chain = pixfuse.Chain(text, "cpu")
        ring = [rng.integers(0, 256, (height, width, 3), np.uint8) for _ in range(RING)]
        turns = [
            (
                command_us(text, f"rgb24:{width}x{height}"),
                host_median(partial(on_ring, chain, ring), RING, 0.15),
            )
            for _ in range(3)
        ]
        bare, ours = map(statistics.median, zip(*turns, strict=True))
        extra = (
            f"{ours - bare:+.1f} us (target: under 10)"
            if width == 64
            else f"{100 * (ours / bare - 1):+.1f}% (target: under 5)"
        )
        print(f"  cpu  {width}x{height} {text[:32]:32} bench {bare:.1f}, Python {ours:.1f} us: {extra}")


def queueing_us(call: Callable[[], object], finish: Callable[[], object], wait: bool = False) -> float:
    """A call's median time, in runs too short to fill CUDA's queue. With `wait`, the GPU's work counts."""
    runs = []
    for _ in range(31):
        finish()
        start = time.perf_counter()
        for _ in range(10 * RING):
            call()
        if wait:
            finish()
        runs.append((time.perf_counter() - start) / (10 * RING))
    return 1e6 * statistics.median(runs)


def calls() -> None:
    import cupy
    import torch

    chain, kernel, raw = (
        pixfuse.Chain("invert"),
        pixfuse.load(source=SCALE).scale,
        cupy.RawKernel(SCALE, "scale"),
    )
    tensor, values = torch.zeros((64, 64, 3), dtype=torch.uint8, device="cuda"), torch.ones(32, device="cuda")
    out, array, numbers = tensor.clone(), cupy.asarray(tensor), cupy.asarray(values)
    array_out, count, factor = array.copy(), np.int32(32), np.float32(1)
    image = pixfuse.Image.from_array(tensor)
    cases: dict[str, Callable[[], object]] = {
        "chain(tensor, out)": lambda: chain(tensor, out),
        "chain(tensor)": lambda: chain(tensor),
        "chain(image)": lambda: chain(image),
        "chain(cupy, out)": lambda: chain(array, array_out),
        "kernel(tensor, ...)": lambda: kernel(values, 32, 1.0, grid=1, block=32),
        "kernel(cupy, ...)": lambda: kernel(numbers, 32, 1.0, grid=1, block=32),
        "peer: CuPy's RawKernel": lambda: raw((1,), (32,), (numbers, count, factor)),
        "peer: torch.bitwise_not": lambda: torch.bitwise_not(tensor),
    }
    for name, call in cases.items():
        target = "" if name.startswith("peer") else " (target: 5)"
        print(f"  cuda {name:26} {queueing_us(call, torch.cuda.synchronize):5.2f} us of host time{target}")


def tensor() -> None:
    import torch
    from peer_torch import job_for

    ring = [torch.randint(0, 256, (1620, 1920), dtype=torch.uint8, device="cuda") for _ in range(RING)]
    frames, planes = (
        cycle(ring),
        cycle([(frame[:1080, :, None], frame[1080:].view(540, 960, 2)) for frame in ring]),
    )
    chain = pixfuse.Chain(TENSOR.chain, format="nv12")
    peer = torch.compile(job_for(TENSOR))
    ours = queueing_us(lambda: chain(next(frames)), torch.cuda.synchronize, wait=True)
    theirs = queueing_us(lambda: peer(*next(planes)), torch.cuda.synchronize, wait=True)
    print(f"  cuda tensor {ours:.1f} us, torch.compile {theirs:.1f} us: {theirs / ours:.1f}x (target: 2x)")


def main() -> None:
    print("Calls from Python")
    gpu = any(found.name == "cuda:0" and found.usable for found in pixfuse.devices()) and all(
        map(importlib.util.find_spec, ("torch", "cupy"))
    )
    for part in (cpu, calls, tensor):
        if sys.argv[1:] and part.__name__ not in sys.argv:
            continue
        if part is cpu or gpu:
            part()
        else:
            print(f"  {part.__name__} skipped: it needs a GPU, PyTorch and CuPy")


if __name__ == "__main__":
    main()
