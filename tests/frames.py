"""The pixel rules of docs/filters.md in double precision: ranges, matrices, chroma siting and alpha."""

from dataclasses import dataclass, replace

import numpy as np
from pictures import Picture, describe

RED_AND_BLUE = {
    "bt601": (0.299, 0.114),
    "bt709": (0.2126, 0.0722),
    "bt2020": (0.2627, 0.0593),
    "smpte240m": (0.212, 0.087),
    "fcc": (0.30, 0.11),
}
SITES = {"left": (0, 0.5), "center": (0.5, 0.5), "topleft": (0, 0)}


@dataclass
class Frame:
    """A picture's channels in 8-bit levels, neither rounded nor clamped."""

    planes: list
    channels: str
    sub: tuple
    matrix: str
    range: str
    siting: str
    premultiplied: bool
    format: str  # and tags, in which it will be stored
    tags: dict
    jitter: float = 0  # added to positions, to find ties

    @property
    def size(self):
        return self.planes[0].shape[::-1]

    @property
    def family(self):
        return self.channels.removesuffix("a")

    @property
    def colors(self):
        return self.planes[: len(self.family)]

    @property
    def alpha(self):
        return self.planes[len(self.family) :]

    def with_colors(self, colors, **changes):
        return replace(self, planes=[*colors, *self.alpha], **changes)

    def grid(self, channel):
        """Sample i of a channel sits on pixel i * step + site: (step, site) across, and down."""
        steps = self.sub if channel in "uv" else (1, 1)
        return [(step, site * (step - 1)) for step, site in zip(steps, SITES[self.siting], strict=True)]

    def each(self, function):
        """Applies function(plane, grid) to every plane."""
        planes = [function(plane, self.grid(c)) for plane, c in zip(self.planes, self.channels, strict=True)]
        return replace(self, planes=planes)

    def each_grid(self, function):
        """Applies a function to stacks of the planes that are of one size."""
        groups = [self.planes] if self.sub == (1, 1) else [self.planes[:1], self.planes[1:]]
        return replace(self, planes=[plane for group in groups for plane in function(np.array(group))])


def resolved(name, size, tags):
    """The tags, with the usual guesses."""
    yuv = describe(name).family == "yuv"
    large = yuv and (size[0] > 1024 or size[1] > 576)
    return {
        "matrix": tags.get("matrix", "bt709" if large else "bt601"),
        "range": "full"
        if describe(name).family == "rgb"
        else tags.get("range", "limited" if yuv else "full"),
        "siting": tags.get("siting", "left"),
        "premultiplied": tags.get("alpha") == "premultiplied",
    }


def coding(name, tags, range, channel):
    """code = level * scale + offset"""
    form = describe(name)
    if form.floats:
        return 1 / 255, 0
    codes = 2 ** tags.get("bits", form.depth)
    if range == "limited" and channel != "a":
        return codes / 256, 0
    scale = (codes - 1) / 255
    return scale, codes / 2 - 128 * scale if channel in "uv" else 0


def load(picture):
    form, space = describe(picture.format), resolved(picture.format, picture.size, picture.tags)
    codings = [coding(picture.format, picture.tags, space["range"], c) for c in form.channels]
    planes = [(codes - offset) / scale for codes, (scale, offset) in zip(picture.codes, codings, strict=True)]
    tags = dict(picture.tags)
    if form.family == "yuv":
        tags |= {tag: space[tag] for tag in ("matrix", "range", "siting")}
    return Frame(planes, form.channels, form.sub, **space, format=picture.format, tags=tags)


def store(frame):
    """Saturated, but not rounded."""
    form = describe(frame.format)
    frame = convert(frame, form.channels, form.sub, **resolved(frame.format, frame.size, frame.tags))
    codings = [coding(frame.format, frame.tags, frame.range, c) for c in form.channels]
    codes = [plane * scale + offset for plane, (scale, offset) in zip(frame.planes, codings, strict=True)]
    picture = Picture(frame.format, codes, frame.tags)
    return picture if form.floats else replace(picture, codes=[np.clip(c, 0, picture.white) for c in codes])


def premultiply(frame, wanted=True):
    if not frame.alpha or frame.premultiplied == wanted:
        return frame
    alpha = frame.alpha[0] / 255
    factor = alpha if wanted else np.divide(1, alpha, np.zeros_like(alpha), where=alpha > 4e-6)
    return frame.with_colors([plane * factor for plane in frame.colors], premultiplied=wanted)


def apply_axes(plane, across, down):
    return down @ plane @ across.T


def chroma_weights(size, old, new):
    """Chroma along one axis, from one (step, site) to another. The edge sample repeats."""
    count, wanted = -(-size // old[0]), np.arange(-(-size // new[0])) * new[0] + new[1]
    places = np.arange(count) * old[0] + old[1]

    def linear(at):
        return np.maximum(1 - abs(np.clip(at, places[0], places[-1])[:, None] - places) / old[0], 0)

    if new[0] <= old[0] or new[1]:
        return linear(wanted)
    return (linear(wanted - 1) + 2 * linear(wanted) + linear(wanted + 1)) / 4


def move_chroma(frame, sub, siting):
    moved = replace(frame, sub=sub, siting=siting)
    if frame.family != "yuv" or moved.grid("u") == frame.grid("u"):
        return moved
    weights = list(map(chroma_weights, frame.size, frame.grid("u"), moved.grid("u")))
    return moved.with_colors([frame.planes[0], *(apply_axes(p, *weights) for p in frame.colors[1:])])


def luma_weights(matrix):
    red, blue = RED_AND_BLUE[matrix]
    return np.array([red, 1 - red - blue, blue])


def encode(rgb, family, matrix, range):
    if family == "rgb":
        return list(rgb)
    red, blue = RED_AND_BLUE[matrix]
    y = np.tensordot(luma_weights(matrix), rgb, 1)
    u, v = (rgb[2] - y) / (2 - 2 * blue), (rgb[0] - y) / (2 - 2 * red)
    if range == "limited":
        y, u, v = 16 + y * 219 / 255, u * 224 / 255, v * 224 / 255
    return [y, u + 128, v + 128][: len(family)]


def decode(colors, family, matrix, range):
    if family == "rgb":
        return list(colors)
    red, blue = RED_AND_BLUE[matrix]
    y, u, v = colors[0], *([c - 128 for c in colors[1:]] or [0 * colors[0]] * 2)
    if range == "limited":
        y, u, v = (y - 16) * 255 / 219, u * 255 / 224, v * 255 / 224
    r, b = y + (2 - 2 * red) * v, y + (2 - 2 * blue) * u
    return [r, (y - red * r - blue * b) / (1 - red - blue), b]


def recolor(frame, family, matrix, range):
    def through_rgb(colors):
        return encode(decode(colors, frame.family, frame.matrix, frame.range), family, matrix, range)

    full = move_chroma(frame, (1, 1), frame.siting)
    colors = through_rgb(full.colors)
    if frame.family == family == "yuv":  # chroma depends on chroma alone, and stays where it is
        full, colors[1:] = frame, through_rgb([frame.planes[1], *frame.planes[1:]])[1:]
    return full.with_colors(colors, channels=family + "a" * len(frame.alpha), matrix=matrix, range=range)


def convert(frame, channels, sub, matrix, range, siting, premultiplied):
    family = channels.removesuffix("a")
    same = (frame.family, frame.range) == (family, range) and (family != "yuv" or frame.matrix == matrix)
    if not same:
        frame = recolor(premultiply(frame, False), family, matrix, range)
    if channels == family:
        frame = premultiply(frame, False)
    alpha = (frame.alpha or [np.full(frame.planes[0].shape, 255.0)]) if channels != family else []
    frame = replace(frame, planes=[*frame.colors, *alpha], channels=channels)
    return premultiply(move_chroma(frame, sub, siting), premultiplied)


def to_family(frame, family):
    """Full range, no subsampling and straight alpha."""
    return convert(frame, family + "a" * len(frame.alpha), (1, 1), frame.matrix, "full", frame.siting, False)


def to_rgb_or_gray(frame):
    return to_family(frame, "y" if frame.family == "y" else "rgb")


def convert_like(frame, model, channels=None, sub=None):
    space = (model.matrix, model.range, model.siting, model.premultiplied)
    return convert(frame, channels or model.channels, sub or model.sub, *space)
