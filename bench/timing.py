"""Timing peers as pxf_chain_bench() times us: the median over a ring of frames too large for the caches."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable

import numpy as np


def ring_length(frame_bytes: int) -> int:
    return max(1, min(24, (1 << 30) // max(frame_bytes, 1)))


def host_median(run: Callable[[int], object], frames: int, seconds: float) -> float:
    """Microseconds a frame. The first round, which maps memory, counts only if it alone overruns the time."""
    times: list[float] = []
    deadline = time.perf_counter() + 4 * seconds
    while len(times) < 2 or time.perf_counter() < deadline or frames <= len(times) < frames + 3:
        start = time.perf_counter()
        run(len(times) % frames)
        times.append(time.perf_counter() - start)
        if len(times) == frames:
            deadline = time.perf_counter() + seconds
    return statistics.median_low(times[frames:] or times) * 1e6


def wall_median(
    run: Callable[[int], object], frames: int, finish: Callable[[], object] | None, seconds: float
) -> float:
    """The same for calls. Those that only queue work are timed in runs, each ended by `finish`."""
    if not finish:
        return host_median(run, frames, seconds)
    calls = max(frames, 20)

    def lap(_: int) -> None:
        for call in range(calls):
            run(call % frames)
        finish()

    return host_median(lap, 1, seconds) / calls


def copy_floor(bytes_moved: int, seconds: float) -> float:
    """One thread copying half of the bytes."""
    ring = [np.ones((2, bytes_moved // 2), np.uint8) for _ in range(ring_length(bytes_moved // 2))]
    return host_median(lambda frame: np.copyto(*ring[frame]), len(ring), seconds)
