"""Generated pictures, and the kinds of noise that `denoise` is trained and scored on.

Pictures are float32 arrays of height x width x channels, in 8-bit levels.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Picture = NDArray[Any]


def fractal(random: np.random.Generator, size: int, slope: float) -> Picture:
    """A square of texture with unit variance, whose amplitude falls as frequency to the power `slope`."""
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(size), np.fft.fftfreq(size))) + 1 / size
    texture = np.fft.ifft2(np.fft.fft2(random.standard_normal((size, size))) / frequency**slope).real
    return np.asarray((texture - texture.mean()) / texture.std(), np.float32)


def leaves(random: np.random.Generator, size: int = 384, count: int = 900, largest: float = 400) -> Picture:
    """Textured shapes of all sizes that hide one another: a common model of photographs."""
    side = 2 * size
    picture = np.zeros((side, side, 3), np.float32)
    rows, columns = np.mgrid[:side, :side].astype(np.float32)
    textures = [fractal(random, side, slope) for slope in (0.8, 1.1, 1.4, 1.8)]
    for index in range(count):
        radius = int(min(largest, 4 / random.random() ** 0.9)) if index > 8 else side
        x, y = random.integers(side, size=2)
        box = np.s_[max(0, y - radius) : y + radius + 1, max(0, x - radius) : x + radius + 1]
        angle = random.choice([0, np.pi / 2, *random.uniform(0, np.pi, 2)]) + random.normal(0, 0.04)
        along = (columns[box] - x) * np.cos(angle) + (rows[box] - y) * np.sin(angle)
        across = (rows[box] - y) * np.cos(angle) - (columns[box] - x) * np.sin(angle)
        across *= np.exp(random.uniform(0, 3) ** 2 / 3) if index else 0
        distance = np.hypot(along, across) if index % 2 else np.maximum(abs(along), abs(across)) / 0.7
        inside = distance < (radius if index else np.inf)
        light = random.uniform(15, 235) + textures[random.integers(4)][box] * random.exponential(10)
        if random.random() < 0.15:
            light += np.tanh(2 * np.sin(along * random.uniform(0.1, 0.9))) * random.exponential(20)
        picture[box][inside] = light[inside][:, None] * random.normal(1, random.exponential(0.12), 3)
    soft = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.4, 1))
    return np.asarray(cv2.resize(soft, (size, size), interpolation=cv2.INTER_AREA).clip(0, 255))


def to_bytes(picture: Picture) -> Picture:
    return np.asarray(picture.round().clip(0, 255), np.uint8)


def grain(random: np.random.Generator, shape: tuple[int, ...], across: float = 0, down: float = 0) -> Picture:
    """Gaussian noise with unit variance, blurred by the two sigmas."""
    noise: Picture = random.standard_normal(shape, np.float32)
    if across:
        noise = cv2.GaussianBlur(noise, (0, 0), across, sigmaY=down).reshape(shape)
        noise = noise / noise.std()
    return noise


def through_jpeg(picture: Picture, quality: int) -> Picture:
    """The picture, blue first, after being saved as a 4:2:0 JPEG."""
    data = cv2.imencode(".jpg", to_bytes(picture), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_UNCHANGED), np.float32).reshape(picture.shape)
