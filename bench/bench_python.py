"""What a call from Python costs on a GPU, beside CuPy and torch.compile.

usage: bench_python.py [calls] [tensor]
"""

import importlib.util
import os
import statistics
import sys
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import numpy as np
from cases import TENSOR

COMMAND = Path(os.environ.get("PIXFUSE_COMMAND", Path(__file__).resolve().parent.parent / "build/pixfuse"))
sys.path.insert(0, str(COMMAND.parent / "python"))
import pixfuse  # noqa: E402

RING = 24
SCALE = """extern "C" __global__ void scale(float *values, int count, float factor)
{ if (threadIdx.x < count) values[threadIdx.x] *= factor; }"""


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
    for part in (calls, tensor):
        if sys.argv[1:] and part.__name__ not in sys.argv:
            continue
        if gpu:
            part()
        else:
            print(f"  {part.__name__} skipped: it needs a GPU, PyTorch and CuPy")


if __name__ == "__main__":
    main()
