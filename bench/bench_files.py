"""Whole files, from start to exit, beside FFmpeg and libvips."""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PIXFUSE = os.environ.get("PIXFUSE_COMMAND", str(Path(__file__).resolve().parent.parent / "build/pixfuse"))
FFMPEG = ["ffmpeg", "-nostdin", "-v", "error", "-y"]
PHOTOGRAPHS = 200


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return sorted(times)[repeats // 2]


def scene(size: str, duration: float) -> list[str]:
    """Shapes in motion under a camera's noise."""
    return ["-f", "lavfi", "-i", f"testsrc2=s={size}:r=30:d={duration},noise=alls=8:allf=t"]


def has_gpu() -> bool:
    return any(
        part["name"] == "cuda:0" and part["usable"] for part in json.loads(run(PIXFUSE, "devices", "--json"))
    )


def video(
    folder: Path, clip: Path | None, loops: int, ours: list[str | Path], theirs: list[str | Path]
) -> None:
    if not has_gpu():
        print("  skipped: no GPU")
        return
    if not clip:
        clip = folder / "short.mp4"
        run(*FFMPEG, *scene("1920x1080", 2), "-c:v", "libx264", "-preset", "veryfast", "-b:v", "8M", clip)
    long = folder / "long.mp4"
    run(*FFMPEG, "-stream_loop", str(loops - 1), "-i", clip, "-c", "copy", long)
    command: list[str | Path] = [
        PIXFUSE,
        "run",
        long,
        "--device",
        "cuda",
        "-f",
        "nlmeans(h=8)",
        "-y",
        "--json",
        *ours,
    ]
    run(*command, "--duration", "0.1")  # fills the cache of kernels
    reports: list[str] = []
    our_time = seconds(lambda: reports.append(run(*command)))
    their_time = seconds(lambda: run(*FFMPEG, *(long if word == "INPUT" else word for word in theirs)))
    report = json.loads(reports[0])
    frames = report["frames"]
    print(f"  pixfuse with nlmeans {frames / our_time:.0f} frames/s")
    print(f"  FFmpeg with no filter {frames / their_time:.0f} frames/s: {their_time / our_time:.0%}")
    print(f"  {frames} frames, {report['uploads']} uploads, {report['decoder']} -> {report['encoder']}")


def decode(folder: Path, clip: Path | None) -> None:
    """1080p H.264 to frames on the device."""
    video(
        folder,
        clip,
        50,
        ["-o", "null"],
        ["-hwaccel", "cuda", "-hwaccel_output_format", "cuda", "-i", "INPUT", "-f", "null", "-"],
    )


def transcode(folder: Path, clip: Path | None) -> None:
    """1080p H.264 to x264 veryfast."""
    output = folder / "out.mp4"
    ours: list[str | Path] = [
        "-o",
        output,
        "--codec",
        "libx264",
        "--encode",
        "preset=veryfast",
        "--encode",
        "crf=23",
    ]
    video(
        folder,
        clip,
        12,
        ours,
        ["-i", "INPUT", "-c:v", "libx264", "-preset", "veryfast", "-crf", "23", output],
    )


def batch(folder: Path, _: Path | None) -> None:
    """200 JPEGs of 2 megapixels, halved."""
    run(*FFMPEG, *scene("1728x1152", 0.1), "-frames:v", "1", "-q:v", "3", folder / "photo.jpg")
    paths = [shutil.copy(folder / "photo.jpg", folder / f"{i}.jpg") for i in range(PHOTOGRAPHS)]
    ours = seconds(
        lambda: run(
            PIXFUSE, "run", *paths, "-o", f"{folder}/ours/", "-f", "resize(width=864)", "--quality", "75"
        )
    )
    print(f"  pixfuse {ours:.2f} s")
    if shutil.which("vips"):
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            theirs = seconds(
                lambda: list(pool.map(lambda path: run("vips", "resize", path, f"{path}.jpg", "0.5"), paths))
            )
        print(f"  vips resize on all cores {theirs:.2f} s: {theirs / ours:.1f}x")


def startup(folder: Path, _: Path | None) -> None:
    """One PNG of 256x256, blurred."""
    run(*FFMPEG, *scene("256x256", 0.1), "-frames:v", "1", folder / "small.png")
    command: list[str | Path] = [
        PIXFUSE,
        "run",
        folder / "small.png",
        "-o",
        folder / "out.png",
        "-y",
        "-f",
        "gaussian(2)",
    ]
    print(f"  pixfuse {seconds(lambda: run(*command), 9):.3f} s")


def main() -> None:
    cases = {case.__name__: case for case in (decode, transcode, batch, startup)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clip", type=Path, help="about 60 frames of 1080p H.264, in place of a made one")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(cases))
    arguments = parser.parse_args()
    if not shutil.which("ffmpeg"):
        print("files: skipped, as there is no ffmpeg to make the inputs")
        return
    for name in arguments.cases or cases:
        print(f"{name}: {cases[name].__doc__}")
        with tempfile.TemporaryDirectory() as folder:
            cases[name](Path(folder), arguments.clip)


if __name__ == "__main__":
    main()
