"""denoise through the command: its arithmetic against SciPy, and its quality on photographs."""

import re
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy import fft, ndimage

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "bench"))
import quality  # noqa: E402
import scenes  # noqa: E402


def table(name, *shape):
    text = (ROOT / "src/filters/denoise_block_weights.h").read_text()
    numbers = re.search(rf"#define DENOISE_{name} ([-\d.f,\s\\]+)", text)[1]
    return np.array(re.findall(r"-?[\d.]+", numbers), float).reshape(shape)


def noise_in(plane, variance, kind):
    """The method of docs/denoising.md for white noise, one block at a time, in double precision."""
    sensitivity = 2 ** table("LOG_SENSITIVITY", 4, 64)[kind] / variance
    feature, feature_bias = table("FEATURE", 64, 16)[1:], table("FEATURE_BIAS", 4, 16)[kind]
    share, share_bias, own = table("SHARE", 64, 16), table("SHARE_BIAS", 64), table("OWN", 64)
    window = table("WINDOW", 8, 8) / 8
    padded = np.pad(plane, 8, "reflect")
    noise = np.zeros_like(padded)
    for x in range(padded.shape[1] - 7):
        for y in range(5 * x % 8, padded.shape[0] - 7, 8):
            block = fft.dctn(padded[y : y + 8, x : x + 8], norm="ortho").ravel()
            block[0] = 0
            quiet = 1 / (1 + block**2 * sensitivity)
            features = np.maximum(quiet[1:] @ feature + feature_bias, 0)
            block *= np.clip(quiet * (quiet * own + share_bias + share @ features), 0, 1)
            noise[y : y + 8, x : x + 8] += fft.idctn(block.reshape(8, 8), norm="ortho") * window
    return noise[8:-8, 8:-8]


def reference(rgb, sigma):
    opponent = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
    height, width, _ = rgb.shape
    unclipped = rgb + 0.7 * sigma * (1.0 * (rgb == 255) - (rgb == 0))
    planes = []
    for color, plane in enumerate(np.moveaxis(unclipped @ opponent.T, 2, 0)):
        whole = np.pad(plane, ((0, -height % 4), (0, -width % 4)), "edge")
        cells = whole.reshape(len(whole) // 4, 4, -1, 4).mean((1, 3))
        blotches = noise_in(cells, sigma**2 / 16, 2 + (color > 0))
        blotches = ndimage.zoom(blotches, 4, order=1, mode="nearest", grid_mode=True)[:height, :width]
        planes.append(plane - noise_in(plane, sigma**2, int(color > 0)) - blotches)
    return (np.dstack(planes) @ opponent).clip(0, 255)


def denoise(pixfuse, picture, chain="denoise", device="cpu"):
    return quality.run_pixfuse(pixfuse.path, chain, picture, "--device", device)


def test_the_arithmetic_matches_scipy(pixfuse, device):
    random = np.random.default_rng(1)
    clean = scenes.leaves(random, 270, 300)[:45] * 1.3 - 30
    noisy = ((clean + 20 * scenes.grain(random, clean.shape)).clip(0, 255) * 257).round().astype(np.uint16)
    result = denoise(pixfuse, noisy, "denoise(sigma=20)", device)
    assert abs(result / 257 - reference(noisy[..., ::-1] / 257, 20)[..., ::-1]).max() < 0.01


@pytest.fixture(scope="module")
def photographs(data):
    return [cv2.imread(str(path)) for path in sorted(data.glob("kodak/*.png"))]


def scores(pixfuse, photographs, noise):
    return quality.scores(
        [denoise(pixfuse, image) for image in quality.spoil(photographs, noise)], photographs
    )


# The last three are above the best of OpenCV's non-local means, which bench/quality.py prints.
@pytest.mark.plain
@pytest.mark.parametrize(
    ("noise", "least"),
    [
        ("sigma 5", 39.6),
        ("sigma 15", 33.7),
        ("sigma 25", 30.8),
        ("sigma 50", 26.4),
        ("JPEG", 32.8),
        ("grain", 31.2),
        ("by level", 33.8),
    ],
)
def test_photographs_are_cleaned(pixfuse, photographs, noise, least):
    assert np.mean(scores(pixfuse, photographs, noise)) > least


@pytest.mark.plain
def test_clean_photographs_are_left_alone(pixfuse, photographs):
    assert min(scores(pixfuse, photographs, "clean")) > 42


@pytest.mark.parametrize("ground", [0, 200, 255])
def test_clean_text_is_left_alone(pixfuse, ground):
    page = np.full((120, 200), ground, np.uint8)
    for y in range(12, 120, 13):
        cv2.putText(page, "The quick brown fox jumps over it", (2, y), 0, 0.4, 255 - ground, 1, cv2.LINE_AA)
    assert cv2.PSNR(denoise(pixfuse, page), page) > 45


@pytest.mark.parametrize("bar", [0, 16])
def test_black_bars_do_not_hide_the_noise(pixfuse, bar):
    random = np.random.default_rng(2)
    clean = scenes.to_bytes(scenes.leaves(random, 160, 200) * 0.5 + 10)
    noisy = scenes.to_bytes(clean + 10 * scenes.grain(random, clean.shape))
    boxed = denoise(pixfuse, np.pad(noisy, ((56, 56), (0, 0), (0, 0)), constant_values=bar))
    assert cv2.PSNR(boxed[56:-56], clean) > cv2.PSNR(denoise(pixfuse, noisy), clean) - 0.5
    assert abs(boxed[:24].astype(int) - bar).max() == 0


def test_clipped_shadows_do_not_turn_grey(pixfuse):
    random = np.random.default_rng(3)
    noisy = scenes.to_bytes(8 + 30 * scenes.grain(random, (128, 128)))
    assert noisy.mean() > 16
    assert abs(denoise(pixfuse, noisy).mean() - 8) < 2
