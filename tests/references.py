"""Every filter as docs/filters.md defines it, in double precision. Each takes a Frame and options."""

import math
from dataclasses import replace

import numpy as np
from frames import (
    apply_axes,
    convert,
    convert_like,
    decode,
    encode,
    luma_weights,
    move_chroma,
    premultiply,
    resolved,
    to_family,
    to_rgb_or_gray,
)
from numpy.lib.stride_tricks import sliding_window_view
from pictures import describe

# ---- Windows ----


def inside(index, size, border="mirror"):
    if border != "mirror":
        return np.clip(index, 0, size - 1)
    period = max(2 * size - 2, 1)
    return np.minimum(index % period, -index % period)


def extend(planes, radius, border="mirror"):
    y, x = (inside(np.arange(-radius, size + radius), size, border) for size in planes.shape[-2:])
    return planes[..., y[:, None], x]


def windows(planes, radius, border="mirror"):
    """Two more axes: dy, then dx."""
    return sliding_window_view(extend(planes, radius, border), (2 * radius + 1,) * 2, axis=(-2, -1))


def squared_distances(radius):
    d = np.arange(-radius, radius + 1) ** 2
    return d[:, None] + d


def kernel_matrix(size, weights):
    rows = np.arange(size)[:, None]
    cells = rows * size + inside(rows + np.arange(len(weights)) - len(weights) // 2, size)
    return np.bincount(cells.ravel(), np.tile(weights, size), size**2).reshape(size, size) / np.sum(weights)


def separable(frame, weights_for_step):
    def blur(plane, grid):
        sizes = zip(plane.shape[::-1], grid, strict=True)
        return apply_axes(plane, *(kernel_matrix(size, weights_for_step(step)) for size, (step, _) in sizes))

    return premultiply(frame).each(blur)


def gaussian(frame, sigma=1):
    def weights(step):
        radius = math.ceil(3 * sigma / step)
        return np.exp(-0.5 * (np.arange(-radius, radius + 1) * step / sigma) ** 2)

    return separable(frame, weights) if sigma else frame


def box(frame, radius=1):
    return separable(frame, lambda step: np.ones(2 * radius + 1)) if radius else frame


def unsharp(frame, sigma=1, amount=1, threshold=0):
    frame = premultiply(frame)
    details = [a - b for a, b in zip(frame.planes, gaussian(frame, sigma).planes, strict=True)]
    return replace(
        frame,
        planes=[p + amount * d * (abs(d) >= threshold) for p, d in zip(frame.planes, details, strict=True)],
    )


def weighted(planes, kernel):
    kernel = np.reshape(kernel, (math.isqrt(np.size(kernel)), -1))
    return (windows(np.asarray(planes), len(kernel) // 2) * kernel).sum(axis=(-2, -1))


def over_black(frame, function):
    frame = to_rgb_or_gray(frame)
    return frame.with_colors(function(premultiply(frame).colors))


def convolve(frame, kernel, scale=None, bias=0):
    kernel = np.array(kernel) * (scale or 1 / (sum(kernel) or 1))
    if np.isclose(kernel.sum(), 1) and not bias:
        return premultiply(frame).each_grid(lambda planes: weighted(planes, kernel))
    return over_black(frame, lambda colors: weighted(colors, kernel) + bias)


def sobel(frame):
    across = np.outer([1, 2, 1], [-1, 0, 1])
    return over_black(frame, lambda colors: np.hypot(weighted(colors, across), weighted(colors, across.T)))


def mean_by(weights, near):
    return (weights * near).sum(axis=(-2, -1)) / weights.sum(axis=(-2, -1))


def bilateral(frame, radius=3, sigma_color=30, sigma_space=3):
    def smooth(planes):
        near = windows(planes, radius)
        distance = ((near - planes[..., None, None]) ** 2).sum(axis=0)
        return mean_by(
            np.exp(-distance / 2 / sigma_color**2 - squared_distances(radius) / 2 / sigma_space**2), near
        )

    return premultiply(frame).each_grid(smooth)


def knn(frame, noise=0.32, blend=0.2, radius=3, map=False):
    frame = premultiply(to_family(frame, "rgb"))
    planes, area = np.array(frame.planes), (2 * radius + 1) ** 2
    near = windows(planes, radius, "clamp")
    distance = (((near - planes[..., None, None])[:3] / 255) ** 2).sum(axis=0)
    weights = np.exp(-distance / noise**2 - squared_distances(radius) / area)
    flat = (weights > 0.02).mean(axis=(-2, -1)) > 0.79
    original = np.where(flat, blend, 1 - blend)
    shown = [255.0 * flat, 0.0 * flat, 255.0 * ~flat, 255.0 + 0 * flat][: len(planes)]
    return replace(
        frame, planes=shown if map else list(original * planes + (1 - original) * mean_by(weights, near))
    )


def nlmeans(frame, h=10, patch=7, search=15, frames=0):
    def smooth(planes):
        patches = extend(planes, search // 2 + patch // 2)
        shifted = sliding_window_view(patches, (search, search), axis=(1, 2))
        squares = ((shifted - shifted[..., search // 2, search // 2, None, None]) ** 2).sum(axis=0)
        squares /= len(planes) - len(frame.alpha)
        distance = sliding_window_view(squares, (patch, patch), axis=(0, 1)).mean(axis=(-2, -1))
        return mean_by(np.exp(-distance / h**2), windows(planes, search // 2))

    return premultiply(frame).each_grid(smooth)


def selecting(choose):
    return lambda frame, radius=1: premultiply(frame).each_grid(
        lambda p: choose(windows(p, radius), axis=(-2, -1))
    )


median, erode, dilate = selecting(np.median), selecting(np.min), selecting(np.max)


def deinterlace(frame, field="auto"):
    kept = (frame.tags.get("fields") if field == "auto" else field) == "bottom"

    def mend(plane, _):
        above, _, below = np.moveaxis(windows(plane, 1), (-2, -1), (0, 1))
        low, high = np.minimum(above[1], below[1]), np.maximum(above[1], below[1])
        falling, rising = abs(above[0] - below[2]), abs(above[2] - below[0])
        diagonal = np.where(falling < rising - 0.255, above[0] + below[2], above[2] + below[0]) / 2
        clearly = np.minimum(falling, rising) < high - low - 7.65
        mended = np.where(clearly, np.clip(diagonal, low, high), (low + high) / 2)
        combs = (plane < low - 0.255) | (plane > high + 0.255)
        return np.where(combs & (np.indices(plane.shape)[0] % 2 != kept), mended, plane)

    return premultiply(frame).each(mend)


# ---- Tone and colour ----


def in_rgb(frame, function):
    """A map that treats luma and chroma apart has no need to move the chroma."""
    frame = premultiply(frame, False)
    space = (frame.family, frame.matrix, frame.range)

    def mapped(colors):
        return encode(function(np.array(decode(colors, *space))), *space)

    if frame.sub == (1, 1):
        return frame.with_colors(mapped(frame.colors))
    y, u, v = frame.planes
    return frame.with_colors([mapped([y, 0 * y + 128, 0 * y + 128])[0], *mapped([u, u, v])[1:]])


def invert(frame):
    return in_rgb(frame, lambda rgb: 255 - rgb)


def tone(frame, curve):
    frame = to_rgb_or_gray(frame)
    return frame.with_colors(map(curve, frame.colors))


def adjust(frame, brightness=0, contrast=1, saturation=1, gamma=1):
    def linear(rgb):
        luma = np.tensordot(luma_weights(frame.matrix), rgb, 1)
        return (luma + (rgb - luma) * saturation - 127.5) * contrast + 127.5 + brightness

    frame = in_rgb(frame, linear)
    return (
        frame
        if gamma == 1
        else tone(frame, lambda v: np.where(v > 5e-4, 255 * abs(v / 255) ** (1 / gamma), v))
    )


def threshold(frame, level=127.5):
    return tone(frame, lambda v: 255.0 * (v > level + 1e-9))


def format(frame, name=None, **wanted):
    form, tags = describe(name or frame.format), dict(frame.tags)
    if name:
        tags.pop("bits", None)
    if form.family != describe(frame.format).family:
        tags.pop("range", None)
    if form.family == "rgb" and frame.family != "rgb":
        frame = replace(frame, **wanted)
    if form.family == "rgb":
        wanted = {tag: value for tag, value in wanted.items() if tag == "matrix"}
    frame = replace(frame, format=name or frame.format, tags=tags | wanted)
    return convert(frame, form.channels, form.sub, **resolved(frame.format, frame.size, frame.tags))


def normalize(frame, mean, std):
    gray = describe(frame.format).channels == "y" and np.size(mean) == np.size(std) == 1
    planar = {"rgbp": "rgbpf32", "rgbpf16": "rgbpf16", "rgbpf32": "rgbpf32"}
    name = "grayf32" if gray else "rgbaf32" if frame.alpha else planar.get(frame.format, "rgbf32")
    tags = {tag: value for tag, value in frame.tags.items() if tag not in ("range", "alpha", "bits")}
    frame = replace(to_family(frame, describe(name).family), format=name, tags=tags)
    terms = zip(frame.colors, np.resize(mean, 3), np.resize(std, 3), strict=False)
    return frame.with_colors([(plane - 255 * m) / s for plane, m, s in terms])


def lut(frame, file):
    """A plain 3-D table. Tetrahedral interpolation walks from corner to corner, the largest part first."""
    rows = np.loadtxt(file, skiprows=2)
    size = round(len(rows) ** (1 / 3))
    table, frame = rows.reshape(size, size, size, 3), to_family(frame, "rgb")
    at = np.clip(np.dstack(frame.colors) / 255, 0, 1) * (size - 1)
    corner = np.minimum(at.astype(int), size - 2)
    part = at - corner
    result = last = table[corner[..., 2], corner[..., 1], corner[..., 0]]
    for axis in np.moveaxis(np.argsort(-part), 2, 0):
        corner = corner + np.eye(3, dtype=int)[axis]
        now = table[corner[..., 2], corner[..., 1], corner[..., 0]]
        result, last = result + np.take_along_axis(part, axis[..., None], 2) * (now - last), now
    return frame.with_colors(np.moveaxis(255 * result, 2, 0))


def rgb_to_xyz(*primaries):
    columns = np.array([[x / y, 1, (1 - x - y) / y] for x, y in [*primaries, (0.3127, 0.3290)]]).T
    return columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3])


GAMUTS = {
    1: rgb_to_xyz((0.64, 0.33), (0.30, 0.60), (0.15, 0.06)),
    9: rgb_to_xyz((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    12: rgb_to_xyz((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),
}


def nits(code, transfer):
    """SMPTE ST 2084, or BT.2100 HLG on a display of 1000 cd/m2."""
    if transfer == "pq":
        e = code ** (32 / 2523)
        return 10000 * (np.maximum(e - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * e)) ** (8192 / 1305)
    scene = np.where(code > 0.5, (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12, code**2 / 3)
    return 1000 * scene * np.tensordot(luma_weights("bt2020"), scene, 1) ** 0.2


def tonemap(frame, peak=1000, transfer=None):
    transfer = transfer or {16: "pq", 18: "hlg"}.get(frame.tags.get("transfer"))
    if not transfer:
        return frame
    frame = to_family(frame, "rgb")
    gamut = np.linalg.inv(GAMUTS[1]) @ GAMUTS[frame.tags.get("primaries", 9)]
    light = np.tensordot(gamut, nits(np.clip(np.array(frame.colors) / 255, 0, 1), transfer) / 203, 1).clip(0)
    most, top = light.max(axis=0).clip(0.5), 2 * peak / 203 - 1
    over = (2 * most - 1).clip(0, top)
    light *= (1 + over * (1 + over / top**2) / (1 + over)) / 2 / most
    tags = frame.tags | {"matrix": "bt709", "transfer": 1, "primaries": 1}
    return frame.with_colors(255 * np.minimum(light ** (1 / 2.4), 64 * light), matrix="bt709", tags=tags)


# ---- Geometry ----


def cubic(d):
    d = abs(d)
    return np.where(d < 1, 1.5 * d**3 - 2.5 * d**2 + 1, (d < 2) * (-0.5 * d**3 + 2.5 * d**2 - 4 * d + 2))


KERNELS = {
    "bilinear": lambda d: np.maximum(1 - abs(d), 0),
    "bicubic": cubic,
    "lanczos": lambda d: (abs(d) < 3) * np.sinc(d) * np.sinc(d / 3),
}


def resize_matrix(count, grid, start, length, size, method):
    """The pixels from `start`, of `length`, become `size`. Taps outside them are left out."""
    (step, site), scale = grid, length / size
    pixels = start + (np.arange(-(-size // step)) * step + site + 0.5) * scale - 0.5
    first, last = math.floor(start / step), min(math.ceil((start + length) / step), count) - 1
    centres, taps = ((pixels - site) / step)[:, None], np.arange(count)
    if method == "area":
        weights = (
            np.minimum(taps + 0.5, centres + scale / 2) - np.maximum(taps - 0.5, centres - scale / 2)
        ).clip(0)
    else:
        weights = KERNELS[method]((taps - centres) / max(scale, 1)) if method in KERNELS else 0 * centres
    weights = weights * ((taps >= first) & (taps <= last))
    nearest = taps == np.floor(centres + 0.5 + 1e-9).clip(first, last)
    weights = np.where(abs(weights).sum(axis=1, keepdims=True) > 1e-7, weights, nearest)
    return weights / weights.sum(axis=1, keepdims=True)


def resample(frame, start, length, size, method):
    def one(plane, grid):
        axes = zip(plane.shape[::-1], grid, start, length, size, strict=True)
        return apply_axes(plane, *(resize_matrix(*axis, method) for axis in axes))

    return frame.each(one)


def resize(frame, width=None, height=None, method="lanczos", fit="stretch", color=None):
    old, sub = np.array(frame.size, float), np.array(describe(frame.format).sub)
    scales = [new / side for new, side in zip((width, height), old, strict=True) if new]

    def in_proportion(scale):
        return frame.size if scale == 1 else (np.floor(old * scale / sub + 0.5).clip(1) * sub).astype(int)

    canvas = np.array(
        [new or kept for new, kept in zip((width, height), in_proportion(scales[0]), strict=True)]
    )
    size, length = canvas, old
    if fit == "pad" and len(scales) == 2:
        size = np.where(scales == min(scales), canvas, np.minimum(in_proportion(min(scales)), canvas))
    if fit == "crop" and len(scales) == 2:
        length = np.where(scales == max(scales), old, canvas / max(scales))
    frame = resample(
        frame if method == "nearest" else premultiply(frame), (old - length) / 2, length, size, method
    )
    return pad(frame, *canvas, *map(centred, canvas - size, sub), color=color)


def crop(frame, x=None, y=None, width=None, height=None):
    size = [new or old - (at or 0) for new, old, at in zip((width, height), frame.size, (x, y), strict=True)]
    start = [
        centred(old - new, step) if at is None else at
        for at, old, new, step in zip((x, y), frame.size, size, frame.sub, strict=True)
    ]
    return resample(frame, start, size, size, "bilinear")


def centred(margin, step):
    return margin // 2 // step * step


def fill_of(frame, color):
    levels = [0, 0] if color is None else list(np.atleast_1d(color))
    alpha = 255 if len(levels) % 2 else levels.pop()
    colors = encode(np.resize(np.array(levels, float), 3), frame.family, frame.matrix, frame.range)
    return [c * (alpha / 255 if frame.alpha and frame.premultiplied else 1) for c in colors] + [alpha]


def fetch(plane, x, y, border, fill):
    rows, columns = plane.shape
    values = plane[inside(y, rows, border), inside(x, columns, border)]
    return np.where((x >= 0) & (x < columns) & (y >= 0) & (y < rows) | (border != "fill"), values, fill)


def place(frame, size, at, border, color):
    if at[0] % frame.sub[0] or at[1] % frame.sub[1]:
        frame = move_chroma(frame, (1, 1), frame.siting)
    fills = iter(fill_of(frame, color))

    def one(plane, grid):
        x, y = (np.arange(-(-n // step)) - a // step for n, a, (step, _) in zip(size, at, grid, strict=True))
        return fetch(plane, x, y[:, None], border, next(fills))

    return frame.each(one)


def pad(frame, width=None, height=None, x=None, y=None, color=None, border="fill"):
    size = [
        new or old + 2 * (at or 0) for new, old, at in zip((width, height), frame.size, (x, y), strict=True)
    ]
    start = [
        centred(new - old, step) if at is None else at
        for at, old, new, step in zip((x, y), frame.size, size, frame.sub, strict=True)
    ]
    return place(frame, size, start, border, color)


def flip(frame, direction="horizontal"):
    return frame.each(
        lambda plane, _: np.flip(plane, {"horizontal": 1, "vertical": 0, "both": None}[direction])
    )


def transpose(frame):
    frame = frame if frame.sub[0] == frame.sub[1] else move_chroma(frame, (1, 1), frame.siting)
    return frame.each(lambda plane, _: plane.T)


def gather(frame, size, source, method="bilinear", border="mirror", color=None):
    """source(x, y) is where an output pixel comes from."""
    frame = frame if method == "nearest" else premultiply(frame)
    fills, border = iter(fill_of(frame, color)), border if color is None else "fill"

    def one(plane, grid):
        pixels = np.meshgrid(
            *(np.arange(-(-n // step)) * step + site for n, (step, site) in zip(size, grid, strict=True))
        )
        x, y = (
            (at + frame.jitter - site) / step for at, (step, site) in zip(source(*pixels), grid, strict=True)
        )
        fill = next(fills)
        if method == "nearest":
            return fetch(plane, np.floor(x + 0.5).astype(int), np.floor(y + 0.5).astype(int), border, fill)
        columns, rows = ([np.floor(at).astype(int) + k for k in range(-1, 3)] for at in (x, y))
        kernel = KERNELS[method]
        return sum(
            kernel(i - x) * kernel(j - y) * fetch(plane, i, j, border, fill) for i in columns for j in rows
        )

    return frame.each(one)


def warp(frame, matrix, width=None, height=None, inverse=False, **sampling):
    matrix = np.reshape([*matrix, 0, 0, 1][:9], (3, 3))

    def source(x, y):
        x, y, depth = np.tensordot(matrix if inverse else np.linalg.inv(matrix), [x, y, x * 0 + 1], 1)
        return x / depth, y / depth

    return gather(frame, (width or frame.size[0], height or frame.size[1]), source, **sampling)


def rotate(frame, degrees, expand=None, **sampling):
    if degrees % 90 == 0 and expand is not False:
        turned = transpose(frame) if degrees % 180 else frame
        return flip(turned, {90: "horizontal", 180: "both", 270: "vertical"}[degrees % 360])
    turn, (width, height) = np.exp(1j * np.radians(degrees)), frame.size
    corners = np.array([width + 1j * height, width - 1j * height]) * turn
    size = [math.ceil(abs(part).max()) for part in (corners.real, corners.imag)] if expand else frame.size

    def source(x, y):
        at = (x - (size[0] - 1) / 2 + 1j * (y - (size[1] - 1) / 2)) / turn
        return at.real + (width - 1) / 2, at.imag + (height - 1) / 2

    return gather(frame, size, source, **sampling)


# ---- Two images ----


def combine(frame, image, share):
    frame = premultiply(frame)
    pairs = zip(frame.planes, convert_like(image, frame).planes, strict=True)
    return replace(frame, planes=[a + (b - a) * share(a.shape[1]) for a, b in pairs])


def blend(frame, image, amount=0.5):
    return combine(frame, image, lambda width: amount)


def split(frame, image, position=0.5):
    return combine(frame, image, lambda width: np.arange(width) + 0.5 + frame.jitter < position * width)


def overlay(frame, image, x=0, y=0, opacity=1):
    frame = premultiply(frame)
    top = premultiply(
        convert_like(
            premultiply(image, False), replace(frame, premultiplied=False), frame.family + "a", (1, 1)
        )
    )
    *colors, alpha = (
        opacity * fetch(p, np.arange(frame.size[0]) - x, np.arange(frame.size[1])[:, None] - y, "fill", 0)
        for p in top.planes
    )

    def on_grids(planes):
        return move_chroma(replace(frame, planes=planes, sub=(1, 1)), frame.sub, frame.siting).planes

    count = len(frame.planes)
    layers = zip(frame.planes, on_grids([*colors, alpha][:count]), on_grids([alpha] * count), strict=True)
    return replace(frame, planes=[above + below * (1 - cover / 255) for below, above, cover in layers])
