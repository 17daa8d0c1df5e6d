"""Trains the rule of src/filters/denoise_estimate.h. Usage: train_estimate.py PHOTOGRAPH...

`survey` and `describe` state in NumPy what that header computes, and must change with it.
"""

import subprocess
import sys

import cv2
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

KNOTS, BANDS, CLUES, HIDDEN, PROBES = 9, 16, 60, 48, 4096
PICTURES, STEPS = 14000, 50000
GROUP_ENDS = (0.1, 0.35, 0.7)
BAND_OF = np.arange(64) // 16 * 4 + np.arange(64) % 8 // 2
IN_BAND = (BAND_OF[:, None] == np.arange(BANDS)) * AC[:, None]
BAND_MEAN = (IN_BAND / IN_BAND.sum(0)).astype(np.float32)
ALONG = np.array([[1.25, -0.25, 0, 0], [0.75, 0.25, 0, 0], [0.25, 0.75, 0, 0], [0, 0.75, 0.25, 0]])
SPREAD = np.kron(*[np.vstack([ALONG, ALONG[::-1, ::-1]])] * 2).T.astype(np.float32)  # bands to coefficients
APART = abs(np.arange(KNOTS)[:, None] - np.arange(KNOTS))


def blocks_of(picture: Array) -> Array:
    """Blocks spread over the picture, as channel x block x 64."""
    height, width = (side - 7 for side in picture.shape[:2])
    step = max(3, np.sqrt(height * width / PROBES))
    y, x = np.mgrid[: height / step, : width / step].reshape(2, -1)
    y, x = (np.array([y, x]) + np.random.default_rng(0).random((2, len(x)))) * step
    windows = np.lib.stride_tricks.sliding_window_view(picture, (8, 8), (0, 1))
    chosen = windows[np.minimum(y, height - 1).astype(int), np.minimum(x, width - 1).astype(int)]
    return chosen.reshape(len(x), -1, 64).swapaxes(0, 1)


def colors(blocks: Array) -> Array:
    return np.tensordot(OPPONENT, blocks, 1) if len(blocks) == 3 else blocks


def evenness(blocks: Array) -> Array:
    steps = [np.diff(blocks.reshape(len(blocks), -1, 8, 8), axis=axis) for axis in (2, 3)]
    return sum(abs(step).sum((2, 3)) ** 2 / (112 * (step**2).sum((2, 3)) + 1e-3) for step in steps)


def survey(picture: Array) -> tuple[Array, ...]:
    """Each block's band energies and evenness in each plane, its share of each knot, and its clipping."""
    blocks = blocks_of(picture)
    clipped = ((blocks == 0) | (blocks == 255)).mean((0, 2))
    level = blocks.mean((0, 2)).clip(0, 255) / 32
    bands = (
        (colors(blocks) @ DCT.T) ** 2 @ BAND_MEAN / (1 - 1.6 * clipped + 0.56 * clipped**2).clip(0.3)[:, None]
    )
    return bands, evenness(colors(blocks)), (1 - abs(level - np.arange(KNOTS)[:, None])).clip(0), clipped


def describe(
    bands: Array, even: Array, near: Array, clipped: Array, chroma: bool, video: bool
) -> tuple[Array, Array, Array]:
    """For each knot: the clues, the log energy that they are relative to, and how many blocks count."""
    energy = bands.sum(1) - 0.75 * bands[:, 0] + 1e-9
    key = np.log2(energy)
    weight = near * (3.5 - 5 * clipped).clip(0, 1) * ((key + 14) / 2).clip(0, 1)
    count = weight.sum(1)
    order = np.argsort(key)
    below = np.empty_like(weight)
    below[:, order] = weight[:, order].cumsum(1) - weight[:, order] / 2
    rank = below / (count[:, None] + 40)
    groups = np.diff(
        [0 * rank] + [weight * (0.5 + 10 * (end - rank)).clip(0, 1) for end in GROUP_ENDS], axis=0
    )
    means = (
        groups
        @ np.column_stack([bands / energy[:, None], key, even, clipped])
        / (groups.sum(2) + 1e-3)[..., None]
    )
    shapes = np.log2(means[..., :BANDS] + 1e-5)
    rises = np.diff(means[..., BANDS], axis=0).clip(0, 8)
    left_out = 1 - (count + 1) / (near.sum(1) + 1)
    others = [
        *rises,
        *np.sqrt(rises),
        4 / np.sqrt(count + 4),
        left_out,
        means[0, :, -1],
        *np.outer([chroma, video], np.ones(KNOTS)),
        *(8 * means[..., -2] - 5),
    ]
    excess = shapes[0] - shapes[0][:, [10, 11, 14, 15]].mean(1, keepdims=True)
    clues = np.column_stack([excess / (2 + abs(excess) / 3), *np.diff(shapes, axis=0).clip(-4, 4), *others])
    return clues, shapes[0] + means[0, :, BANDS, None], count


def estimate(weights: Weights, clues: Array, measured: Array, count: Array) -> Array:
    """Log variances, as picture x knot x coefficient."""
    hidden = jax.nn.relu(clues @ weights["clue"] + weights["clue_bias"])
    verdict = hidden @ weights["verdict"] + weights["verdict_bias"]
    bands = measured + verdict[..., :BANDS]
    level = bands.mean(-1)
    trust = jnp.exp2(verdict[..., BANDS:].clip(-20, 20)) * (count**2 / (count + 20))[..., None] + 1e-12
    shape = ((bands - level[..., None]) * trust[..., :1]).sum(1) / trust[..., :1].sum(1)
    pull = jnp.exp2(4 * weights["reach"])[APART] * trust[:, None, :, 1]
    curve = (pull * level[:, None]).sum(-1) / pull.sum(-1)
    return curve[..., None] + (shape @ SPREAD)[:, None]


def loss(weights: Weights, data: list[Array]) -> Array:
    """Roughly the share by which a wrong estimate raises the error. Low frequencies matter most, and
    taking texture for noise is worse than the reverse."""
    *inputs, truth, share = data
    ratio = jnp.log((jnp.exp2(estimate(weights, *inputs).clip(-30, 30)) + 1) / (truth + 1))
    matters = AC / (2 + np.hypot(*divmod(np.arange(64), 8)))
    cost = (ratio**2 * jnp.where(ratio > 1, 1 + 0.3 * (ratio - 1), 1) * matters).sum(-1) / matters.sum()
    decay = 2e-5 * ((weights["clue"] ** 2).sum() + (weights["verdict"] ** 2).sum())
    return jnp.sqrt((cost * share).sum(1) + 0.05).mean() + decay


def texture(random: np.random.Generator) -> Array:
    """A picture with no flat area, such as grass or cloth."""
    if random.random() < 0.5:
        return scenes.leaves(random, 192, 5000, random.uniform(6, 30))
    depth = np.exp(scenes.fractal(random, 256, 1.5) * random.uniform(0.15, 0.7)) * log_uniform(random, 8, 45)
    detail = scenes.fractal(random, 256, random.uniform(0.9, 1.7))
    if random.random() < 0.5:  # fur: drawn out one way, along a wandering direction
        stretch = random.uniform(1.2, 3)
        y, x = np.mgrid[:256, :256].astype(np.float32)
        bends = [(axis + 12 * scenes.fractal(random, 256, 2.5)).astype(np.float32) for axis in (x, y)]
        detail = cv2.GaussianBlur(detail, (0, 0), 0.3, sigmaY=stretch)
        detail = cv2.remap(detail, bends[0], bends[1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)
    light = random.uniform(70, 180) + detail * depth
    tint = np.dstack([scenes.fractal(random, 256, 1.5) for _ in range(3)]) * random.uniform(0, 8)
    return (light[..., None] + tint).clip(0, 255).astype(np.float32)


def pattern(random: np.random.Generator) -> Array:
    """A test card: a few slopes, waves, rings and chequers, or none."""
    y, x = np.mgrid[:320, :320].astype(np.float32)
    card = np.full((320, 320, 3), random.uniform(60, 200), np.float32)
    layers = random.choice([0, 1, 1, 1, 2, 3])
    for _ in range(layers):
        angle, pitch = random.choice([0, random.uniform(0, np.pi)]), log_uniform(random, 1.2, 60)
        along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        wave, cross = np.sin(along / pitch), np.sin(across / pitch)
        rings = np.sin((x**2 + y**2) / (600 * pitch))
        shape = [wave, wave, wave * cross, rings, np.sign(wave), np.sign(wave * cross)][random.integers(6)]
        card += (
            shape[..., None] * random.normal(1, random.choice([0, 1]), 3) * random.uniform(10, 110) / layers
        )
    return card.clip(0, 255)


def print_on(random: np.random.Generator) -> Array:
    """Lines of text on a plain ground."""
    ground = random.choice([0, 255, int(random.integers(256))])
    page = np.full((320, 320, 3), ground, np.uint8)
    size = random.uniform(0.3, 0.8)
    for y in range(10, 320, int(size * random.uniform(24, 50))):
        words = "".join(map(chr, random.choice([32] * 12 + list(range(48, 123)), random.integers(5, 60))))
        ink = (ground + random.integers(90, 166, 3)) % 256
        cv2.putText(page, words, (3, y), cv2.FONT_HERSHEY_SIMPLEX, size, ink.tolist(), 1, cv2.LINE_AA)
    return page


def through_video(frames: list[Array], quality: int) -> Array:
    """The frames after H.264, which keeps the noise of some blocks and drops that of others."""
    height, width, channels = frames[0].shape
    raw = f"-f rawvideo -pix_fmt {'rgb24' if channels == 3 else 'gray'}"
    data = scenes.to_bytes(np.array(frames)).tobytes()
    for options in (
        f"{raw} -s {width}x{height} -i - -threads 1 -preset veryfast -crf {quality} -pix_fmt yuv444p -f h264",
        f"-i - {raw}",
    ):
        command = ["ffmpeg", "-v", "error", *options.split(), "-"]
        data = subprocess.run(command, input=data, capture_output=True, check=True).stdout
    return np.frombuffer(data, np.uint8).reshape(-1, height, width, channels).astype(np.float32)


def spoil(random: np.random.Generator, clean: Array) -> Array:
    """The picture with one of many kinds of noise, or none. Not yet clipped, unless by compression."""
    kind = random.choice(["none", "white", "blurred", "jpeg", "camera"], p=[0.2, 0.36, 0.16, 0.16, 0.12])
    if kind == "none":
        return clean.round()
    blur = random.uniform(0.4, 1.5) if kind in ("blurred", "camera") else 0
    noise = scenes.grain(random, clean.shape, blur, blur * random.choice([1, 1, random.uniform(0.4, 1.4)]))
    if blur and random.random() < 0.4:
        noise += scenes.grain(random, clean.shape) * random.uniform(0, 0.6)
    if kind == "camera":
        noise = noise * random.uniform(0.2, 1) + noise[..., :1] * random.uniform(0, 1)
    level = clean / 255
    gains = [np.sqrt(log_uniform(random, 0.01, 1) + 2 * level), np.sqrt(level + 0.02) / (level + 0.25)]
    gain = gains[random.integers(2)] if random.random() < (0.8 if kind == "camera" else 0.25) else 1
    noisy = clean + noise * gain * log_uniform(random, 2.5, 60 if kind == "white" else 28)
    if kind in ("jpeg", "camera"):
        return scenes.through_jpeg(noisy, int(random.integers(50, 98)))
    return noisy.round()


def examples(random: np.random.Generator, picture: Array) -> list[list[Array]]:
    """From a part of the picture, spoiled as a still or as a short clip."""
    clean = crop(
        random, picture, int(random.choice([random.uniform(20, 160), random.uniform(160, 600), 600]))
    )
    clean = ((clean - 128) * random.uniform(0.7, 1.4) + random.normal(128, 20)).clip(0, 255)
    if random.random() < 0.3:
        clean = np.ascontiguousarray(clean[..., 1:2])
    if random.random() > 0.06 or len(clean) < 100:
        return plane_examples(random, spoil(random, clean), clean, video=random.random() < 0.3)
    sigma, blur, pan = log_uniform(random, 3, 20), random.choice([0, 0, 0.6, 0.9]), random.integers(3)
    cleans = [np.roll(clean, pan * frame, 1) for frame in range(5)]
    frames = [frame + sigma * scenes.grain(random, clean.shape, blur, blur) for frame in cleans]
    quality = int(6 * np.log2(sigma) + random.uniform(-2, 9))
    coded = through_video(frames, quality)
    return [
        row for index in (1, 2, 4) for row in plane_examples(random, coded[index], cleans[index], video=True)
    ]


def plane_examples(random: np.random.Generator, noisy: Array, clean: Array, video: bool) -> list[list[Array]]:
    truth = (colors(blocks_of(noisy - clean)) @ DCT.T) ** 2
    if random.random() < 0.15:  # a bar or a caption, added after the noise
        noisy[: int(len(noisy) * random.uniform(0.05, 0.3))] = random.choice(
            [0, 16, int(random.integers(256))]
        )
    bands, even, near, clipped = survey(noisy.clip(0, 255))
    noisy_near = near * (bands.sum((0, 2)) > 1e-3) + 1e-9
    share = noisy_near.sum(1) / noisy_near.sum()
    mean = noisy_near / noisy_near.sum(1, keepdims=True)
    return [
        [*describe(bands[c], even[c], near, clipped, c > 0, video), mean @ truth[c], share]
        for c in range(len(bands))[: 2 + random.integers(2)]
    ]


def main() -> None:
    random = np.random.default_rng(0)
    sources = [
        photographs(sys.argv[1:]),
        [scenes.leaves(random, 448, int(log_uniform(random, 300, 4000))) for _ in range(16)],
        [texture(random) for _ in range(120)],
        [pattern(random) for _ in range(700)],
        [print_on(random) for _ in range(30)],
    ]
    rows = []
    for source in random.choice(5, PICTURES, p=[0.58, 0.13, 0.09, 0.16, 0.04]):
        rows += examples(random, sources[source][random.integers(len(sources[source]))])
    data = [np.array(part, np.float32) for part in zip(*rows, strict=True)]

    def batch() -> list[Array]:
        chosen = random.integers(len(rows), size=64)
        return [part[chosen] for part in data]

    start: Weights = {
        "clue": random.normal(0, 0.2, (CLUES, HIDDEN)),
        "clue_bias": np.zeros(HIDDEN),
        "verdict": np.zeros((HIDDEN, BANDS + 2)),
        "verdict_bias": np.zeros(BANDS + 2),
        "reach": -np.sqrt(np.arange(KNOTS)) / 2,
    }
    weights = minimise(loss, {name: jnp.asarray(value) for name, value in start.items()}, batch, STEPS, 0.006)
    weights["reach"] = np.exp2(4 * weights["reach"]) * 100
    write_tables("estimate", "The rule that tells noise from texture.", weights)


if __name__ == "__main__":
    main()
