"""What run.py and wide.py share: their options, the peers that are present, and a case's figures."""

from __future__ import annotations

import argparse
import importlib.util
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

import timing
from cases import ROOT, Case, Peer
from figures import Figures, summary
from ours import Pixfuse, Refused


def parser(description: str | None, seconds: float) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("--device", default="auto", help="auto, cpu or cuda")
    options.add_argument("--threads", type=int, default=0, help="for us and the peers; default: every core")
    options.add_argument("--only", default="", help="a regular expression that 'INPUT CHAIN' must match")
    options.add_argument("--peers", default="", help="a regular expression that a peer's name must match")
    options.add_argument("--seconds", type=float, default=seconds, help="for each figure")
    options.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    options.add_argument("--json", type=Path, help="also write the figures to this file")
    return options


def cpu_peers(threads: int) -> dict[str, Peer]:
    peers: dict[str, Peer] = {}
    if importlib.util.find_spec("cv2"):
        import peer_opencv

        peer_opencv.cv2.setNumThreads(threads)
        peers[peer_opencv.VERSION] = peer_opencv.measure
    if shutil.which("ffmpeg"):
        import peer_ffmpeg

        peers["FFmpeg"] = partial(peer_ffmpeg.measure, threads=threads)
    return peers


def gpu_peers() -> dict[str, Peer]:
    import gpu
    import peer_npp
    import peer_torch

    peers: dict[str, Peer] = {"torch.compile": peer_torch.measure}
    if peer_npp.libraries():
        peers["NPP"] = peer_npp.measure
    if shutil.which("nvcc"):
        peers["CUB"] = gpu.measure_cub
    return peers


class Session:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.results: list[Figures] = []
        self.floors: dict[int, float] = {}
        try:
            self.us = Pixfuse(options.build, options.device, options.threads)
        except (OSError, Refused) as error:
            raise SystemExit(f"{error}\n(the library comes from ./dev build)") from None
        if self.us.on_gpu and not importlib.util.find_spec("torch"):
            raise SystemExit("the GPU's peers are timed through PyTorch: pip install torch")
        present = gpu_peers() if self.us.on_gpu else cpu_peers(self.us.threads)
        self.peers = {name: peer for name, peer in present.items() if re.search(options.peers, name)}
        threads = "" if self.us.on_gpu else f", {self.us.threads} threads"
        print(f"{self.us.name}{threads}. Microseconds a frame. Peers: {', '.join(self.peers) or 'none'}.\n")

    def copy_floor(self, bytes_moved: int) -> float:
        if bytes_moved not in self.floors and self.us.on_gpu:
            import gpu

            self.floors[bytes_moved] = gpu.copy_floor(bytes_moved, self.options.seconds / 4)
        elif bytes_moved not in self.floors:
            self.floors[bytes_moved] = timing.copy_floor(bytes_moved, self.options.seconds / 4)
        return self.floors[bytes_moved]

    def wants(self, case: Case) -> bool:
        return bool(re.search(self.options.only, f"{case.input} {case.chain}"))

    def prepare(self, cases: list[Case]) -> None:
        if self.us.on_gpu:
            with ThreadPoolExecutor(self.us.threads) as pool:
                list(pool.map(self.us.prepare, filter(self.wants, cases)))

    def measure(self, case: Case) -> Figures | None:
        """None if the case is not wanted, or the library refuses it, which is printed."""
        if not self.wants(case):
            return None
        try:
            ours = self.us.measure(case, self.options.seconds)
        except Refused as error:
            print(f"{case.input:20} {case.chain}: refused: {str(error).splitlines()[0]}")
            return None
        times = {name: peer(case, self.options.seconds) for name, peer in self.peers.items()}
        peers = {name: time for name, time in times.items() if time}
        moved = self.us.bytes_moved(case)
        self.results.append(Figures(case.input, case.chain, moved, ours, self.copy_floor(moved), peers))
        return self.results[-1]

    def finish(self) -> None:
        print(f"\n{summary(self.results)}", flush=True)
        if self.options.json:
            report = {"device": self.us.name, "threads": self.us.threads, "cases": map(asdict, self.results)}
            self.options.json.write_text(json.dumps(report, indent=1, default=list) + "\n")
