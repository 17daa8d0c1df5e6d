#!/usr/bin/env python3
"""Prints our figures beside their targets and the peers that are installed, measured in one run.

On the CPU the peers are OpenCV and FFmpeg; on a GPU, NPP, torch.compile and CUB. "Copy" moves the same bytes.
Unless --only is given, the other benchmarks follow: each program named bench_* in the build's bench folder,
and each bench_*.py in this one.
"""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from cases import CPU_TARGETS, GPU_TARGETS
from figures import Figures
from session import Session, parser


def verdict(figures: Figures, target: float | None, on_gpu: bool) -> str:
    opencv = next((time for name, time in figures.peers.items() if name.startswith("OpenCV")), None)
    if on_gpu and target:
        return f"{target:g} us {'met' if figures.ours <= target else 'MISSED'}"
    if opencv and target:
        ratio = opencv / figures.ours
        return f"{ratio:.2f} of {target:g}x {'met' if ratio >= target else 'MISSED'}"
    return ""


def run_others(session: Session) -> None:
    programs = [path for path in sorted((session.options.build / "bench").glob("bench_*")) if path.is_file()]
    scripts = sorted(Path(__file__).parent.glob("bench_*.py"))
    environment = os.environ | {"PIXFUSE_DEVICE": session.us.device}
    environment["PIXFUSE_COMMAND"] = str(session.options.build / "pixfuse")
    for command in [[str(path)] for path in programs] + [[sys.executable, str(path)] for path in scripts]:
        print(f"\n{Path(command[-1]).stem}", flush=True)
        subprocess.run(command, env=environment)


def main() -> None:
    session = Session(parser(__doc__, seconds=0.5).parse_args())
    print(f"{'Input':18} {'Chain':72} {'Ours':>10} {'Copy':>8}  {'Target':22} Peers")
    targets = GPU_TARGETS if session.us.on_gpu else CPU_TARGETS
    session.prepare([case for case, _ in targets])
    for case, target in targets:
        if figures := session.measure(case):
            chain = f"{case.options['count']} crops: " if case.job == "crops" else ""
            times = f"{figures.ours:10,.1f} {figures.copy:8,.1f}"
            against = f"{verdict(figures, target, session.us.on_gpu):22} {figures.peers_text()}"
            print(f"{case.input:18} {(chain + case.chain)[:72]:72} {times}  {against}", flush=True)
    session.finish()
    if not session.options.only:
        run_others(session)


if __name__ == "__main__":
    main()
