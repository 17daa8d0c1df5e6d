"""nlmeans, median, morphology and equalize against OpenCV and SciPy."""

import cv2
import numpy as np
import pytest
from scipy import ndimage


def photograph(data, colour):
    image = cv2.imread(
        str(data / "kodak" / "kodim23.png"), cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE
    )
    clean = image[150:270, 100:380]
    return np.clip(np.random.default_rng(1).normal(clean, 15).round(), 0, 255).astype(np.uint8)


def run(pixfuse, device, chain, image):
    suffix = ".ppm" if image.ndim == 3 else ".pgm"
    cv2.imwrite("in" + suffix, image)
    pixfuse("run", "in" + suffix, "-o", "out" + suffix, "-f", chain, "--device", device)
    return cv2.imread("out" + suffix, cv2.IMREAD_UNCHANGED)


@pytest.mark.parametrize(("colour", "h"), [(False, 10), (False, 15), (True, 15)])
def test_nlmeans_agrees_with_opencv(pixfuse, device, data, colour, h):
    noisy = photograph(data, colour)
    theirs = cv2.fastNlMeansDenoising(noisy, None, h, 7, 15)
    assert cv2.PSNR(run(pixfuse, device, f"nlmeans(h={h})", noisy), theirs) > 45


@pytest.mark.parametrize(
    ("name", "radius", "peer"),
    [
        ("median", 2, ndimage.median_filter),
        ("median", 6, ndimage.median_filter),
        ("dilate", 3, ndimage.maximum_filter),
        ("erode", 30, ndimage.minimum_filter),
    ],
)
def test_selections_equal_scipy(pixfuse, device, data, name, radius, peer):
    noisy = photograph(data, colour=False)
    theirs = peer(noisy, size=2 * radius + 1, mode="mirror")
    np.testing.assert_array_equal(run(pixfuse, device, f"{name}({radius})", noisy), theirs)


def test_equalize_agrees_with_opencv(pixfuse, device, data):
    dull = photograph(data, colour=False) // 2 + 40
    assert cv2.absdiff(run(pixfuse, device, "equalize", dull), cv2.equalizeHist(dull)).max() <= 1
