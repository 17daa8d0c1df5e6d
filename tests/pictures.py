"""Pictures as arrays of code values, and their layout in memory, worked out from the formats' names alone."""

import re
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

TAGS = {
    "matrix": ["auto", "bt601", "bt709", "bt2020", "smpte240m", "fcc"],
    "range": ["auto", "limited", "full"],
    "siting": ["auto", "left", "center", "topleft"],
    "alpha": ["straight", "premultiplied"],
    "fields": ["progressive", "top", "bottom"],
}


@dataclass(frozen=True)
class Format:
    channels: str  # y, rgb or yuv, then perhaps a
    planes: tuple  # the order of the samples in each plane's rows; 0 is padding
    dtype: str = "u1"
    depth: int = 8
    sub: tuple = (1, 1)  # of chroma: across, down
    shift: int = 0

    @property
    def family(self):
        return self.channels.removesuffix("a")

    @property
    def floats(self):
        return self.dtype[0] == "f"


@cache
def describe(name):
    def deep(depth):
        return "u2" if depth > 8 else "u1", depth

    if found := re.fullmatch(r"(rgba?|gray|rgbp)f(\d+)", name):
        return replace(describe(found[1]), dtype=f"f{int(found[2]) // 8}")
    if found := re.fullmatch(r"(gray|ya)(\d*)", name):
        order = "y" if found[1] == "gray" else "ya"
        return Format(order, (order,), *deep(int(found[2] or 8)))
    if found := re.fullmatch(r"((?:rgb|bgr)[a0]?)(24|48|64)?", name):
        return Format(
            "rgba" if "a" in name else "rgb", (found[1],), *deep(8 if found[2] in (None, "24") else 16)
        )
    if found := re.fullmatch(r"yuv(4\d\d)p(\d*)", name):
        sub = {"420": (2, 2), "422": (2, 1), "444": (1, 1)}[found[1]]
        return Format("yuv", tuple("yuv"), *deep(int(found[2] or 8)), sub)
    if found := re.fullmatch(r"p0(\d\d)", name):
        return Format("yuv", ("y", "uv"), *deep(int(found[1])), (2, 2), 16 - int(found[1]))
    if name.endswith("422"):
        return Format("yuv", (name[:4],), sub=(2, 1))
    return {"nv12": Format("yuv", ("y", "uv"), sub=(2, 2)), "rgbp": Format("rgb", tuple("rgb"))}[name]


def shapes_of(name, width, height):
    form = describe(name)
    chroma = (-(-height // form.sub[1]), -(-width // form.sub[0]))
    return [chroma if c in "uv" else (height, width) for c in form.channels]


@dataclass
class Picture:
    format: str
    codes: list  # an array of doubles for each channel
    tags: dict = field(default_factory=dict)  # those of TAGS by name; transfer, primaries and bits as numbers

    def __post_init__(self):
        self.codes = [np.atleast_2d(np.asarray(channel, float)) for channel in self.codes]

    @property
    def size(self):
        return self.codes[0].shape[::-1]

    @property
    def white(self):
        form = describe(self.format)
        return 1 if form.floats else 2 ** self.tags.get("bits", form.depth) - 1

    @property
    def tolerance(self):
        """What the devices promise: one code value at up to 12 bits, and 1e-4 of white above."""
        dtype = describe(self.format).dtype
        return {"f2": 1e-3, "f4": 1e-4}.get(dtype, max(1, 1e-4 * self.white))

    def array(self):
        return np.dstack(self.codes).squeeze(axis=2 if len(self.codes) == 1 else ())


def flat(name, width, height, codes, **tags):
    return Picture(
        name, [np.full(s, c) for s, c in zip(shapes_of(name, width, height), codes, strict=True)], tags
    )


def from_array(name, array, **tags):
    return Picture(name, list(np.moveaxis(np.atleast_3d(array), 2, 0)), tags)


def textured(name, width, height, seed=0, **tags):
    """Waves, edges and noise that reach black and white; alpha is also wholly clear and opaque in places."""
    rng, form = np.random.default_rng(seed), describe(name)
    picture = flat(name, width, height, [0] * len(form.channels), **tags)
    for c, channel in zip(form.channels, picture.codes, strict=True):
        y, x = np.indices(channel.shape)
        wave = np.sin(0.31 * x + 0.17 * y + rng.uniform(0, 7)) + ((x + seed) // 7 + y // 5) % 2 - 0.5
        gain = 0.12 if c in "uv" else 0.5 if c == "a" else 0.3
        channel[:] = np.clip(0.5 + gain * (wave + rng.normal(0, 0.2, x.shape)), 0, 1)
    if tags.get("alpha") == "premultiplied":
        picture.codes[:-1] = [channel * picture.codes[-1] for channel in picture.codes[:-1]]
    codes = [c.astype(form.dtype) if form.floats else np.rint(c * picture.white) for c in picture.codes]
    return replace(picture, codes=codes)


class Memory:
    """A picture's planes. `layout` is tight, padded, unaligned, or upside_down (a negative stride)."""

    GUARD = 0x5A

    def __init__(self, name, width, height, layout="padded"):
        self.form = form = describe(name)
        self.shapes = dict(zip(form.channels, shapes_of(name, width, height), strict=True))
        before, after = {"tight": (0, 0), "unaligned": (1, 2)}.get(layout, (16, 16))
        self.planes, self.margins = [], []
        for order in form.planes:
            rows, groups = self.shapes["u" if "u" in order else order[0]]
            whole = np.full((rows, before + groups * len(order) + after), self.GUARD, form.dtype)
            end = whole.shape[1] - after
            self.planes.append(whole[:: -1 if layout == "upside_down" else 1, before:end])
            self.margins += [whole[:, :before], whole[:, end:]]

    def channel(self, name):
        order, plane = next(
            pair for pair in zip(self.form.planes, self.planes, strict=True) if name in pair[0]
        )
        return plane[:, order.index(name) :: len(order) // order.count(name)][:, : self.shapes[name][1]]

    def write(self, codes):
        for name, channel in zip(self.form.channels, codes, strict=True):
            self.channel(name)[:] = channel * 2**self.form.shift

    def read(self):
        assert all((margin == self.GUARD).all() for margin in self.margins), "written outside the rows"
        return [self.channel(name).astype(float) / 2**self.form.shift for name in self.form.channels]
