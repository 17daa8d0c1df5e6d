"""Trains the rule of src/filters/denoise_block.h. Usage: train_block.py PHOTOGRAPH..."""

import sys

import jax
import jax.numpy as jnp
import numpy as np
from learning import (
    AC,
    DCT,
    OPPONENT,
    Array,
    Weights,
    crop,
    log_uniform,
    minimise,
    photographs,
    scenes,
    write_tables,
)

FEATURES, SIDE, STEPS = 16, 80, 6000
LOW, MIDDLE = [1, 8, 9], [4, 32, 27]  # coefficients
ROW_OF_COLUMN = 5 * np.arange(8) % 8  # where the blocks of each column start


def window(weights: Weights) -> Array:
    """Each sample's share of a block's result. The eight blocks that cover a sample add up to 1."""
    side = weights["window"] + weights["window"][::-1]
    raw = jnp.exp(side[:, None] + side)
    return raw / sum(jnp.roll(raw, (row, column), (0, 1)) for column, row in enumerate(ROW_OF_COLUMN))


def noise_in(weights: Weights, planes: Array, variance: Array, kind: Array) -> Array:
    count, side, _ = planes.shape
    across = (side + 15) // 8
    padded = jnp.pad(planes, ((0, 0), (8, 16), (8, 16)), "reflect")
    shifts = jnp.stack(
        [padded[:, y : y + 8 * across, x : x + 8 * across] for x, y in enumerate(ROW_OF_COLUMN)]
    )
    blocks = shifts.reshape(8, count, across, 8, across, 8).swapaxes(3, 4).reshape(8, count, -1, 64) @ DCT.T

    quiet = 1 / (1 + blocks**2 * AC * (jnp.exp(3 * weights["sensitivity"][kind]) / variance)[:, None])
    tilt = jnp.log2(variance[:, LOW].mean(1) / variance[:, MIDDLE].mean(1))[:, None]
    bias = weights["feature_bias"][kind] + weights["feature_tilt"] * tilt
    features = jax.nn.relu((quiet - 0.9) * AC @ weights["feature"] + bias[:, None])
    share = quiet * (quiet * weights["own"] + weights["share_bias"] + features @ weights["share"])

    noise = (blocks * jnp.clip(share, 0, 1) * AC) @ DCT * window(weights).ravel()
    noise = noise.reshape(8, count, across, across, 8, 8).swapaxes(3, 4).reshape(shifts.shape)
    return sum(noise[x, :, 8 - y :, 8 - x :][:, :side, :side] for x, y in enumerate(ROW_OF_COLUMN))


def loss(weights: Weights, data: list[Array]) -> Array:
    clean, noisy, variance = data
    kind = np.tile([0, 1, 1], len(clean) // 3)
    coarse = noisy.reshape(-1, SIDE // 4, 4, SIDE // 4, 4).mean((2, 4))
    blotches = noise_in(
        weights, coarse, variance[:, LOW].mean(1, keepdims=True) / 16 * jnp.ones(64), kind + 2
    )
    result = (
        noisy - noise_in(weights, noisy, variance, kind) - jax.image.resize(blotches, noisy.shape, "linear")
    )
    error = ((result - clean)[:, 4:-4, 4:-4] ** 2).mean((1, 2)).reshape(-1, 3)
    return (jnp.log(error.sum(1) + 3) + 0.15 * jnp.log(error[:, 1:].sum(1) + 1)).mean()


def example(random: np.random.Generator, picture: Array) -> list[Array]:
    """Opponent planes, clean and noisy, and a slightly wrong variance for each coefficient."""
    clean = crop(random, picture, SIDE)
    kind = random.choice(["white", "white", "white", "blurred", "jpeg"])
    sigma = log_uniform(random, 3, 50 if kind == "white" else 25)
    blur = random.uniform(0.5, 1.3) if kind == "blurred" else 0
    noisy = clean + sigma * scenes.grain(random, clean.shape, blur, blur)
    noisy = scenes.through_jpeg(noisy, int(random.integers(70, 96))) if kind == "jpeg" else noisy.round()
    clean, noisy = ((image @ OPPONENT.T).transpose(2, 0, 1) for image in (clean, noisy))
    variance = np.full((3, 64), sigma**2)
    if kind != "white":
        blocks = np.lib.stride_tricks.sliding_window_view(noisy - clean, (8, 8), (1, 2))[:, ::3, ::3]
        variance = ((blocks.reshape(3, -1, 64) @ DCT.T) ** 2).mean(1) + 0.05
    return [clean, noisy, variance * np.exp(random.normal(0, 0.05, (3, 64)) + random.normal(0, 0.1))]


def main() -> None:
    random = np.random.default_rng(0)
    pictures = [scenes.leaves(random) for _ in range(12)] + photographs(sys.argv[1:])

    def batch() -> list[Array]:
        examples = [example(random, pictures[index]) for index in random.integers(len(pictures), size=4)]
        return [np.concatenate(part).astype(np.float32) for part in zip(*examples, strict=True)]

    frequency = np.hypot(*divmod(np.arange(64), 8))
    start: Weights = {
        "sensitivity": np.array([0 * frequency - 2.5, 0 * frequency - 2.8, frequency - 3, frequency - 3.5])
        / 3,
        "feature": random.normal(0, 0.2, (64, FEATURES)),
        "feature_bias": np.zeros((4, FEATURES)),
        "feature_tilt": np.zeros(FEATURES),
        "share": np.zeros((FEATURES, 64)),
        "share_bias": np.full(64, 0.5),
        "own": np.full(64, 0.6),
        "window": np.zeros(8),
    }
    weights = minimise(loss, {name: jnp.asarray(value) for name, value in start.items()}, batch, STEPS, 0.012)
    weights["log_sensitivity"] = weights.pop("sensitivity") * 3 / np.log(2)
    weights["feature_bias"] = weights["feature_bias"] - 0.9 * AC @ weights["feature"]
    weights["share"] = weights["share"].T
    weights["window"] = 8 * window(weights)
    write_tables("block", "The rule that finds the noise in a block.", weights)


if __name__ == "__main__":
    main()
