"""Prints the mean PSNR of `denoise`, told nothing, beside OpenCV's non-local means at its best.

OpenCV's strength and patch are tuned for each kind of noise on the very photographs that are scored.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scenes import Picture, grain, through_jpeg, to_bytes

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("PIXFUSE_TEST_DATA", ROOT.parent / "shared" / "data"))

Noise = Callable[[np.random.Generator, Picture], Picture]


def white(sigma: float) -> Noise:
    return lambda random, clean: clean + sigma * grain(random, clean.shape)


NOISES: dict[str, Noise] = {
    **{f"sigma {sigma}": white(sigma) for sigma in (5, 15, 25, 50)},
    "JPEG": lambda random, clean: through_jpeg(white(15)(random, clean), 85),
    "grain": lambda random, clean: (
        clean + 15 * grain(random, clean.shape, 0.85, 0.85)
    ),  # 2 pixels at half height
    "by level": lambda random, clean: clean + np.sqrt(9 + 2 * clean) * grain(random, clean.shape),
    "clean": lambda _, clean: clean,
}


def spoil(photographs: list[Picture], noise: str) -> list[Picture]:
    random = np.random.default_rng(0)
    return [to_bytes(NOISES[noise](random, clean.astype(np.float32))) for clean in photographs]


def scores(results: list[Picture], photographs: list[Picture]) -> list[float]:
    """Each PSNR, counting a perfect result as 60 dB."""
    return [min(cv2.PSNR(result, clean), 60) for result, clean in zip(results, photographs, strict=True)]


def run_pixfuse(command: Path, chain: str, picture: Picture, *options: str) -> Picture:
    with tempfile.TemporaryDirectory() as folder:
        source, result = f"{folder}/noisy.png", f"{folder}/clean.png"
        cv2.imwrite(source, picture)
        subprocess.run([command, "run", source, "-o", result, "-f", chain, *options], check=True)
        return np.asarray(cv2.imread(result, cv2.IMREAD_UNCHANGED))


def best_opencv(noisy: list[Picture], photographs: list[Picture]) -> float:
    """Climbs to the best strength and patch, of the plain function and of the one that works in Lab."""

    @cache
    def score(lab: bool, step: int, patch: int) -> float:
        h = start * 1.1**step
        results = [
            cv2.fastNlMeansDenoisingColored(image, None, h / 2, h / 2, patch, 21)
            if lab and image.ndim == 3
            else cv2.fastNlMeansDenoising(image, None, h, patch, 21)
            for image in noisy
        ]
        return float(np.mean(scores(results, photographs)))

    def climb(lab: bool, step: int, patch: int) -> float:
        moves = [(step + a, patch + b) for a, b in ((1, 0), (-1, 0), (0, 2), (0, -2), (1, -2), (-1, 2))]
        for move in moves:
            if move[1] >= 3 and score(lab, *move) > score(lab, step, patch):
                return climb(lab, *move)
        return score(lab, step, patch)

    start = 255 / 10 ** (float(np.mean(scores(noisy, photographs))) / 20)
    return max(climb(False, 0, 3), climb(True, 0, 3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", nargs="*", type=Path, help="default: the Kodak test photographs")
    parser.add_argument("--command", type=Path, default=ROOT / "build" / "pixfuse")
    parser.add_argument("--chain", default="denoise")
    parser.add_argument("--no-opencv", action="store_true", help="leave out its row, which takes minutes")
    arguments = parser.parse_args()
    paths = arguments.photographs or sorted(DATA.glob("kodak/*.png"))
    photographs: list[Picture] = [np.asarray(cv2.imread(str(path), cv2.IMREAD_ANYCOLOR)) for path in paths]
    if not photographs or any(image.ndim < 2 for image in photographs):
        parser.error("name some readable photographs, or set PIXFUSE_TEST_DATA")

    def row(title: str, cells: list[str]) -> None:
        print(f"| {title:24} | " + " | ".join(f"{cell:>8}" for cell in cells) + " |", flush=True)

    noisy = {noise: spoil(photographs, noise) for noise in NOISES}
    ours = [
        scores([run_pixfuse(arguments.command, arguments.chain, image) for image in images], photographs)
        for images in noisy.values()
    ]
    spoiled = list(noisy.values())[:-1]
    row("Mean PSNR, dB", list(NOISES))
    row("-" * 24, ["-" * 7 + ":"] * len(NOISES))
    row("Input", [f"{np.mean(scores(images, photographs)):.2f}" for images in spoiled] + [""])
    row(f"`{arguments.chain}`", [f"{np.mean(each):.2f}" for each in ours])
    row("  its lowest", [f"{min(each):.2f}" for each in ours])
    if not arguments.no_opencv:
        row(
            f"OpenCV {cv2.__version__}, tuned",
            [f"{best_opencv(images, photographs):.2f}" for images in spoiled] + [""],
        )


if __name__ == "__main__":
    main()
