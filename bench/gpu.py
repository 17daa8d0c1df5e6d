"""Timing on the GPU through PyTorch; the copy floor, and CUB's histogram."""

from __future__ import annotations

import ctypes
import itertools
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import torch
from cases import ROOT, Case
from timing import ring_length

CYCLES_TO_QUEUE_A_FRAME = 400_000


def device_us(run: Callable[[int], object], frames: list[int]) -> float:
    """The card is kept busy while the frames are queued, so the host's time is left out."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda._sleep(CYCLES_TO_QUEUE_A_FRAME * (len(frames) + 1))
    start.record()
    for frame in frames:
        run(frame)
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1000 / len(frames)


def device_median(run: Callable[[int], object], frames: int, seconds: float) -> float:
    """Microseconds a frame. A round is the whole ring, unless that would overrun the time."""
    ring = itertools.cycle(range(frames))
    run(next(ring))
    once = device_us(run, [next(ring)])
    if once > 1e6 * seconds:
        return once
    lap = max(1, min(frames, int(1e6 * seconds / 2 / once)))
    rounds: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(rounds) < 2 or time.perf_counter() < deadline:
        rounds.append(device_us(run, list(itertools.islice(ring, lap))))
    return statistics.median_low(rounds)


@lru_cache(maxsize=1)
def ring_of(format: str, size: tuple[int, int]) -> list[list[Any]]:
    case = Case(format, size, "")
    planes = [plane.view("int16") if plane.dtype == "uint16" else plane for plane in case.picture()]
    uploaded = [torch.from_numpy(plane).cuda() for plane in planes]
    return [[plane.clone() for plane in uploaded] for _ in range(ring_length(case.bytes))]


def upload_ring(case: Case) -> list[list[Any]]:
    """Copies of the case's picture on the card. PyTorch can do little with unsigned 16-bit numbers."""
    return ring_of(case.format, case.size)


def copy_floor(bytes_moved: int, seconds: float) -> float:
    """A plain kernel that reads half of the bytes and writes the rest."""
    frames = ring_length(bytes_moved // 2)
    ring = [
        torch.randint(1 << 30, (2, max(bytes_moved // 128, 1) * 16), dtype=torch.int32, device="cuda")
        for _ in range(frames)
    ]
    pairs = [(both[0], both[1]) for both in ring]
    return device_median(lambda i: torch.bitwise_not(pairs[i][0], out=pairs[i][1]), frames, seconds)


@cache
def cub_library() -> ctypes.CDLL:
    source, built = ROOT / "bench" / "cub_histogram.cu", ROOT / "build" / "cub_histogram.so"
    if not built.exists() or built.stat().st_mtime < source.stat().st_mtime:
        flags = ["-O3", "-arch=native", "-shared", "-Xcompiler=-fPIC"]
        subprocess.run(["nvcc", *flags, str(source), "-o", str(built)], check=True)
    return ctypes.CDLL(str(built))


def measure_cub(case: Case, seconds: float) -> float | None:
    if (case.job, case.format) != ("histogram", "gray"):
        return None
    ring = upload_ring(case)
    scratch, counts = (torch.empty(size, dtype=torch.int32, device="cuda") for size in (1 << 22, 256))

    def run(frame: int) -> None:
        pointers = (ctypes.c_void_p(tensor.data_ptr()) for tensor in (ring[frame][0], counts, scratch))
        if cub_library().cub_histogram(*pointers, 4 * len(scratch), case.bytes):
            raise RuntimeError("CUB failed")

    return device_median(run, len(ring), seconds)
