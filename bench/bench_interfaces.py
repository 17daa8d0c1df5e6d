"""A few chains through each interface, with the data in the host's memory and, on a GPU, in the card's.

"Bench" is pxf_chain_bench(): the device's time alone. The rest is the caller's, for a frame of yuv420p.
The command reads a Y4M file and discards the frames; its start is left out. What is not built is left blank.
"""

import importlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from cases import HD, ROOT, UHD, Case
from ours import Pixfuse
from timing import ring_length, wall_median

COMMAND = Path(os.environ.get("PIXFUSE_COMMAND", ROOT / "build/pixfuse"))
BUILD = COMMAND.parent
sys.path.insert(0, str(BUILD / "python"))
import pixfuse  # noqa: E402

SECONDS = 0.1
SIZES = [(64, 64), HD, UHD]
CHAINS = ["adjust(saturation=1.2) | invert", "median(1) | unsharp"]
CLIP_BYTES, MOST_FRAMES = 600 << 20, 5000


def from_c(us: Pixfuse, on_host: bool, case: Case) -> float:
    return us.with_chain(case, lambda chain: us.calls(case, chain, on_host, SECONDS))


def from_python(us: Pixfuse, on_host: bool, case: Case) -> float:
    chain = pixfuse.Chain(case.chain, us.device, format=case.format)
    ring: list[Any] = [case.packed().reshape(-1, case.size[0]) for _ in range(ring_length(case.bytes))]
    finish = None
    if not on_host:
        torch = importlib.import_module("torch")
        ring, finish = [torch.from_numpy(frame).cuda() for frame in ring], torch.cuda.synchronize
    results = [chain(frame) for frame in ring]
    return wall_median(lambda frame: chain(ring[frame], results[frame]), len(ring), finish, SECONDS)


def from_gstreamer(us: Pixfuse, on_host: bool, case: Case) -> float | None:
    program, memory = BUILD / "bench" / "time_element", "host" if on_host else "device"
    arguments = [us.device, memory, *map(str, case.size), case.chain, str(BUILD / "gst" / "libgstpixfuse.so")]
    done = subprocess.run([program, *arguments], capture_output=True) if program.exists() else None
    return float(done.stdout) if done and done.returncode == 0 else None


def clip_seconds(us: Pixfuse, case: Case, frames: int) -> float | None:
    with tempfile.NamedTemporaryFile(suffix=".y4m") as clip:
        clip.write(f"YUV4MPEG2 W{case.size[0]} H{case.size[1]} F30:1 Ip C420mpeg2\n".encode())
        clip.writelines([b"FRAME\n" + case.packed().tobytes()] * frames)
        clip.flush()
        start = time.perf_counter()
        arguments = ["run", clip.name, "-o", "null", "-f", case.chain, "--device", us.device]
        done = subprocess.run([COMMAND, *arguments], capture_output=True)
        return None if done.returncode else time.perf_counter() - start


def from_command(us: Pixfuse, case: Case) -> float | None:
    frames = min(CLIP_BYTES // case.bytes, MOST_FRAMES)
    short, long = (clip_seconds(us, case, count) for count in (1, 1 + frames))
    return 1e6 * (long - short) / frames if short and long else None


def main() -> None:
    us = Pixfuse(BUILD, os.environ.get("PIXFUSE_DEVICE", "auto"), 0)
    columns: dict[str, Callable[[Case], float | None]] = {"Bench": lambda case: us.measure(case, SECONDS)}
    for on_host in (False, True) if us.on_gpu else (True,):
        for name, measure in (("C", from_c), ("Python", from_python), ("GStreamer", from_gstreamer)):
            columns[f"{name}, {'host' if on_host else 'card'}"] = partial(measure, us, on_host)
    columns["Command"] = partial(from_command, us)
    print(f"Microseconds a frame on {us.name}\n{'':44}", *(f"{name:>15}" for name in columns))
    for size in SIZES:
        for text in CHAINS:
            case = Case("yuv420p", size, "", chain=text)
            times = (measure(case) for measure in columns.values())
            print(
                f"{case.input[8:]:10} {text:33}",
                *(f"{t:15,.1f}" if t else " " * 15 for t in times),
                flush=True,
            )


if __name__ == "__main__":
    main()
