"""FFmpeg's software filters, on a frame that is repeated from memory."""

from __future__ import annotations

import re
import subprocess

from cases import Case

GRAPHS = {
    "bilateral": "format=gbrp,bilateral=sigmaS={sigma_space}:sigmaR=0.12:planes=7,format=rgb24",
    "edges": "format=gray,gblur=sigma=0.66,sobel,lut=c0='255*lte(val,40)'",
    "format": "scale,format={name}",
    "gaussian": "gblur=sigma={sigma}",
    "grade": "eq=saturation=1.2,negate,format=nv12",
    "median": "median=radius={radius}",
    "nlmeans": "nlmeans=s=10.5:p=7:r=15",
    "resize": "scale={width}:{height}:flags={method}",
    "tensor": "scale={width}:{height}:flags=area,format=gbrpf32",
}


def run_seconds(case: Case, graph: str, frames: int, threads: int, data: bytes) -> float:
    source = ["-f", "rawvideo", "-pix_fmt", case.format, "-s", "{}x{}".format(*case.size), "-i", "-"]
    filters = ["-filter_threads", str(threads), "-vf", f"loop={frames - 1}:1,{graph}"]
    command = ["ffmpeg", "-hide_banner", "-benchmark", *source, *filters, "-f", "null", "-"]
    log = subprocess.run(command, input=data, capture_output=True, check=True).stderr.decode()
    return float(re.findall(r"rtime=([\d.]+)", log)[0])


def measure(case: Case, seconds: float, threads: int) -> float | None:
    """The time that each further frame adds."""
    if case.job not in GRAPHS:
        return None
    graph = GRAPHS[case.job].format(**case.options)
    data = b"".join(plane.tobytes() for plane in case.picture())
    first = min(run_seconds(case, graph, 1, threads, data) for _ in range(2))
    more = max(3, round(8 * seconds / first))
    return (run_seconds(case, graph, 1 + more, threads, data) - first) / more * 1e6
