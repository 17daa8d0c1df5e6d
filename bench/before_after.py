"""Makes the README's picture: a ray-traced still life with noise, and what `denoise` makes of it.

usage: before_after.py OUTPUT
"""

import sys

import cv2
import numpy as np
from quality import ROOT, run_pixfuse
from scenes import Picture, fractal, grain, to_bytes

WIDTH, HEIGHT, SIGMA = 440, 400, 25
SUN = np.array([-0.55, 0.7, -0.45]) / np.sqrt(0.995)
# Centre, radius, colour (blue first), and how much of a mirror it is.
BALLS = [
    ((-0.75, 0.75, 0.9), 0.75, (0.05, 0.08, 0.75), 0.06),
    ((0.9, 0.9, 1.7), 0.9, (0.45, 0.75, 0.9), 0.75),
    ((0.45, 0.42, -0.3), 0.42, (0.6, 0.25, 0.03), 0.06),
]


def nearest(origin: Picture, direction: Picture) -> tuple[Picture, Picture]:
    """How far each ray goes, and what it meets: the floor is 0, and the balls follow."""
    distances = [np.where(direction[:, 1] < 0, -origin[:, 1] / np.minimum(direction[:, 1], -1e-9), 1e9)]
    for centre, radius, _, _ in BALLS:
        along = ((centre - origin) * direction).sum(1)
        depth = along**2 - ((centre - origin) ** 2).sum(1) + radius**2
        distances.append(np.where((depth > 0) & (along > 0), along - np.sqrt(abs(depth)), 1e9))
    return np.min(distances, 0), np.argmin(distances, 0)


def trace(origin: Picture, direction: Picture, stone: Picture, bounces: int) -> Picture:
    distance, thing = nearest(origin, direction)
    point = origin + direction * np.minimum(distance, 1e3)[:, None]
    veins = stone[tuple((point[:, [0, 2]].T * 110).astype(int) % len(stone))]
    tiles = np.floor(point[:, [0, 2]] @ np.array([[1.1, -0.5], [0.5, 1.1]])).sum(1) % 2
    colour = np.where(tiles[:, None], (0.62, 0.72, 0.78), (0.13, 0.15, 0.09)) * (1 + 0.12 * veins)[:, None]
    normal, mirror = np.tile([0.0, 1, 0], (len(point), 1)), np.full((len(point), 1), 0.1)
    for index, (centre, radius, paint, shine) in enumerate(BALLS):
        on = thing == index + 1
        normal[on], mirror[on] = (point[on] - centre) / radius, shine
        stripes = np.sin(normal[on] @ (14, 24, 6) * (index + 2) / 2) > (2 if index == 1 else 0.6)
        colour[on] = np.where(stripes[:, None], 0.85, paint)
    point += 1e-4 * normal
    lit = nearest(point, np.broadcast_to(SUN, point.shape))[0] > 1e8
    onward = direction - 2 * normal * (direction * normal).sum(1, keepdims=True)
    light = colour * (0.22 + 0.85 * lit * (normal @ SUN).clip(0))[:, None] * (1 - mirror)
    light += (lit * (onward @ SUN).clip(0) ** 120)[:, None]
    if bounces:
        light += mirror * colour**0.3 * trace(point, onward, stone, bounces - 1)
    height = direction[:, 1:2].clip(0) ** 0.45
    sky = (1 - height) * (0.62, 0.72, 0.9) + height * (0.6, 0.22, 0.05)
    return np.asarray(sky + (light - sky) * np.exp(-((distance / 22) ** 2))[:, None])


def render(random: np.random.Generator) -> Picture:
    y, x = np.mgrid[: 3 * HEIGHT, : 3 * WIDTH].reshape(2, -1) / (3 * WIDTH)
    direction = np.column_stack([x - 0.47, 0.24 - y, np.full_like(x, 1.45)])
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    light = trace(np.tile([0, 1.7, -4.2], (len(x), 1)), direction, fractal(random, 512, 1.3), 2)
    large = 255 * light.clip(0, 1).reshape(3 * HEIGHT, 3 * WIDTH, 3) ** (1 / 2.2)
    return np.asarray(cv2.resize(large, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA))


def main() -> None:
    random = np.random.default_rng(0)
    clean = render(random)
    noisy = to_bytes(clean + SIGMA * grain(random, clean.shape))
    result = run_pixfuse(ROOT / "build" / "pixfuse", "denoise", noisy)
    print(
        f"{cv2.PSNR(noisy, to_bytes(clean)):.1f} dB before, {cv2.PSNR(result, to_bytes(clean)):.1f} dB after"
    )
    sampling = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    cv2.imwrite(sys.argv[1], np.hstack([noisy, result]), [cv2.IMWRITE_JPEG_QUALITY, 92, *sampling])


if __name__ == "__main__":
    main()
