"""What the two trainers share: pictures, transforms, the optimiser, and writing weights as C."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import jax
import jax.numpy as jnp
import numpy as np
from scipy.fft import dct

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "bench"))
import scenes as scenes  # noqa: E402

Array = Any
Weights = dict[str, Array]

# The orthonormal DCT of a flattened 8x8 block, and RGB to opponent colours.
DCT = np.kron(*[dct(np.eye(8), norm="ortho", axis=0)] * 2).astype(np.float32)
OPPONENT = (np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])).astype(np.float32)
AC = (np.arange(64) > 0).astype(np.float32)


def photographs(paths: list[str]) -> list[Array]:
    """Each photograph at three sizes, small enough to lose its own noise and compression."""
    found = []
    for path in paths:
        photograph = np.asarray(cv2.imread(path), np.float32)
        largest = min(1, 1100 / max(photograph.shape))
        for scale in (largest, 0.7 * largest, 0.45 * largest):
            found.append(cv2.resize(photograph, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    return found


def crop(random: np.random.Generator, picture: Array, size: int) -> Array:
    """A square of at most `size`, from anywhere, turned and mirrored at random."""
    size = min(size, *picture.shape[:2])
    y, x = (random.integers(side - size + 1) for side in picture.shape[:2])
    turned = np.rot90(picture[y : y + size, x : x + size], int(random.integers(4)))
    return np.ascontiguousarray(turned[:: random.choice([1, -1])], np.float32)


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def minimise(
    loss: Callable[[Weights, Any], Array], weights: Weights, batch: Callable[[], Any], steps: int, rate: float
) -> Weights:
    """Adam, with a rate that falls to nothing."""

    def step(now: Weights, mean: Weights, square: Weights, data: Any, size: float) -> tuple[Any, ...]:
        value, slope = jax.value_and_grad(loss)(now, data)
        mean = {name: 0.9 * mean[name] + 0.1 * slope[name] for name in now}
        square = {name: 0.99 * square[name] + 0.01 * slope[name] ** 2 for name in now}
        now = {name: now[name] - size * mean[name] / (jnp.sqrt(square[name]) + 1e-8) for name in now}
        return now, mean, square, value

    compiled = jax.jit(step)
    mean = square = {name: jnp.zeros_like(value) for name, value in weights.items()}
    values = []
    for index in range(steps):
        size = rate * min(1, index / 100) * (1 - index / steps)
        weights, mean, square, value = compiled(weights, mean, square, batch(), size)
        values.append(float(value))
        if len(values) == steps // 10:
            print(f"step {index + 1}: loss {np.mean(values):.4f}", flush=True)
            values.clear()
    return {name: np.asarray(value) for name, value in weights.items()}


def write_tables(name: str, summary: str, tables: Weights) -> None:
    """Writes src/filters/denoise_NAME_weights.h. Each table is a macro: the inside of an initialiser."""
    lines = [
        f"/* {summary} Written by tools/denoise/train_{name}.py. */",
        "#pragma once",
        "",
        "// clang-format off",
    ]
    for key, table in tables.items():
        numbers = [f"{value:.4f}f," for value in np.ravel(table)]
        rows = [" ".join(numbers[start : start + 11]) for start in range(0, len(numbers), 11)]
        lines += [f"/* {' x '.join(map(str, np.shape(table)))} */"]
        lines += [" \\\n    ".join([f"#define DENOISE_{key.upper()}", *rows])]
    path = ROOT / f"src/filters/denoise_{name}_weights.h"
    path.write_text("\n".join([*lines, "// clang-format on", ""]))
