"""OpenCV doing each job as a careful user would: plane by plane, into arrays that are already there.

Where it has only a cheaper relative of our operation, that is what is timed: it does not antialias when it
shrinks (but by area), premultiply alpha or interpolate chroma, and its bilateral window is round.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import cv2 as opencv
import numpy as np
from cases import Array, Case
from timing import host_median, ring_length

cv2: Any = opencv  # its stubs name no array type that fits every depth
VERSION = f"OpenCV {cv2.__version__}"
METHODS = {
    "nearest": cv2.INTER_NEAREST,
    "bilinear": cv2.INTER_LINEAR,
    "bicubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
    "area": cv2.INTER_AREA,
}


class Kept:
    """Calls OpenCV, and on the next round gives each call its last result to write over."""

    def __init__(self) -> None:
        self.results: list[Any] = []
        self.next = 0

    def __call__(self, function: Callable[..., Any], *arguments: Any, into: str = "dst", **more: Any) -> Any:
        if self.next == len(self.results):
            self.results.append(None)
        result = self.results[self.next] = function(*arguments, **{into: self.results[self.next]}, **more)
        self.next += 1
        return result


def subsampling(case: Case, plane: Array) -> int:
    return int(round(case.size[0] / plane.shape[1]))


def gaussian(call: Kept, plane: Array, sigma: float) -> Any:
    return call(cv2.GaussianBlur, plane, (2 * math.ceil(3 * sigma) + 1,) * 2, sigma)


def blur(call: Kept, case: Case, plane: Array) -> Any:
    return gaussian(call, plane, case.options["sigma"] / subsampling(case, plane))


def sobel(call: Kept, plane: Array) -> Any:
    across, down = (call(cv2.Sobel, plane, cv2.CV_32F, dx, 1 - dx) for dx in (1, 0))
    return call(cv2.magnitude, across, down, into="magnitude")


def side(case: Case) -> tuple[int, int]:
    return (2 * case.options["radius"] + 1,) * 2


def resize(call: Kept, case: Case, plane: Array) -> Any:
    size = [-(-length // subsampling(case, plane)) for length in case.new_size]
    return call(cv2.resize, plane, size, interpolation=METHODS[case.options["method"]])


def rotate(call: Kept, case: Case, plane: Array) -> Any:
    rows, columns = plane.shape[:2]
    if case.options["degrees"] == 90:
        return call(cv2.rotate, plane, cv2.ROTATE_90_CLOCKWISE)
    matrix = cv2.getRotationMatrix2D(((columns - 1) / 2, (rows - 1) / 2), case.options["degrees"], 1)
    return call(cv2.warpAffine, plane, matrix, (columns, rows), borderMode=cv2.BORDER_REFLECT_101)


def warp(call: Kept, case: Case, plane: Array) -> Any:
    grow = np.diag([subsampling(case, plane)] * 2 + [1])
    matrix = np.linalg.inv(grow) @ np.reshape(case.options["matrix"], (3, 3)) @ grow
    return call(cv2.warpPerspective, plane, matrix, plane.shape[1::-1], borderMode=cv2.BORDER_REFLECT_101)


def pad(call: Kept, case: Case, plane: Array) -> Any:
    x, y = (case.options[name] // subsampling(case, plane) for name in "xy")
    return call(cv2.copyMakeBorder, plane, y, y, x, x, cv2.BORDER_CONSTANT)


def bilateral(call: Kept, case: Case, plane: Array) -> Any:
    color = case.options.get("sigma_color", 30) * case.white / 255
    return call(cv2.bilateralFilter, plane, side(case)[0], color, case.options.get("sigma_space", 3))


def nlmeans(call: Kept, case: Case, plane: Array) -> Any:
    sizes = {"templateWindowSize": case.options.get("patch", 7), "searchWindowSize": 15}
    sizes["searchWindowSize"] = case.options.get("search", 15)
    norm = cv2.NORM_L2 if plane.dtype == np.uint8 else cv2.NORM_L1
    return call(cv2.fastNlMeansDenoising, plane, h=[15 * case.white / 255], normType=norm, **sizes)


def invert(call: Kept, case: Case, plane: Array) -> Any:
    if case.white in (255, 65535):
        return call(cv2.bitwise_not, plane)
    return call(cv2.subtract, (case.white,) * 4, plane)


def rounded(call: Kept, values: Array, like: Array) -> Any:
    if like.dtype == np.uint8:
        return call(cv2.convertScaleAbs, values)
    return values if like.dtype == np.float32 else call(cv2.add, values, (0,) * 4, dtype=cv2.CV_16U)


def unsharp(call: Kept, case: Case, plane: Array) -> Any:
    return call(cv2.addWeighted, plane, 2, blur(call, case, plane), -1, 0)


def noise(call: Kept, case: Case, plane: Array) -> Any:
    depth = cv2.CV_32F if plane.dtype == np.float32 else cv2.CV_16S

    def fill(dst: Any) -> Any:
        dst = cv2.add(plane, plane, dtype=depth) if dst is None else dst
        return cv2.randn(dst, (0,) * 4, (10 * case.white / 255,) * 4)

    depths = {1: cv2.CV_8U, 2: cv2.CV_16U, 4: cv2.CV_32F}
    return call(cv2.add, plane, call(fill), dtype=depths[plane.itemsize])


def convolve(call: Kept, case: Case, plane: Array) -> Any:
    weights = np.array(next(iter(case.options.values())), np.float32)
    return call(cv2.filter2D, plane, -1, weights.reshape(math.isqrt(weights.size), -1))


def crop(call: Kept, case: Case, plane: Array) -> Any:
    sub = subsampling(case, plane)
    x, y, width, height = (case.options[name] // sub for name in ("x", "y", "width", "height"))
    return call(cv2.copyTo, plane[y : y + height, x : x + width], None)


EACH_PLANE: dict[str, Callable[[Kept, Case, Array], Any]] = {
    "bilateral": bilateral,
    "blend": lambda call, case, plane: call(cv2.addWeighted, plane, 0.5, plane, 0.5, 0),
    "box": lambda call, case, plane: call(cv2.blur, plane, side(case)),
    "convolve": convolve,
    "crop": crop,
    "denoise": nlmeans,
    "dilate": lambda call, case, plane: call(cv2.dilate, plane, np.ones(side(case), np.uint8)),
    "erode": lambda call, case, plane: call(cv2.erode, plane, np.ones(side(case), np.uint8)),
    "flip": lambda call, case, plane: call(cv2.flip, plane, 1),
    "gaussian": blur,
    "invert": invert,
    "median": lambda call, case, plane: call(cv2.medianBlur, plane, side(case)[0]),
    "nlmeans": nlmeans,
    "noise": noise,
    "pad": pad,
    "resize": resize,
    "rotate": rotate,
    "transpose": lambda call, case, plane: call(cv2.transpose, plane),
    "unsharp": unsharp,
    "warp": warp,
}


def threshold(plane: Array, level: float, white: int, kind: int, dst: Any) -> Any:
    return cv2.threshold(plane, level * white / 255, white, kind, dst=dst)[1]


@functools.cache
def gamma_table(gamma: float) -> Array:
    return np.array(np.rint(255 * np.linspace(0, 1, 256) ** (1 / gamma)), np.uint8)


def adjust(call: Kept, case: Case, plane: Array) -> Any:
    gamma = case.options["gamma"]
    if plane.dtype == np.uint8:
        return call(cv2.LUT, plane, gamma_table(gamma))
    if plane.dtype == np.float32:
        return call(cv2.pow, plane, 1 / gamma)
    raised = call(cv2.pow, scaled(call, plane, 1 / case.white, 0), 1 / gamma)
    return call(cv2.addWeighted, raised, case.white, raised, 0, 0, dtype=cv2.CV_16U)


def scaled(call: Kept, plane: Array, scale: float, offset: float) -> Any:
    """Python has no convertTo()."""
    return call(cv2.addWeighted, plane, scale, plane, 0, offset, dtype=cv2.CV_32F)


# These mean the same on gray and on RGB, but not on YUV.
EACH_COLOR: dict[str, Callable[[Kept, Case, Array], Any]] = {
    "adjust": adjust,
    "normalize": lambda call, case, plane: scaled(call, plane, 2 / case.white, -1),
    "sobel": lambda call, case, plane: rounded(call, sobel(call, plane), plane),
    "threshold": lambda call, case, plane: call(threshold, plane, 127.5, case.white, cv2.THRESH_BINARY),
}


def to_rgb(call: Kept, planes: list[Array]) -> Any:
    return call(cv2.cvtColorTwoPlane, planes[0], planes[1], cv2.COLOR_YUV2RGB_NV12)


def to_yuv(call: Kept, case: Case, planes: list[Array]) -> Any:
    code = cv2.COLOR_RGBA2YUV_I420 if planes[0].shape[2] == 4 else cv2.COLOR_RGB2YUV_I420
    return call(cv2.cvtColor, planes[0], code)


def by_way_of_rgb(call: Kept, case: Case, planes: list[Array]) -> Any:
    made = EACH_COLOR[case.job](call, case, to_rgb(call, planes))
    return made if case.job == "normalize" else to_yuv(call, case, [made])


def equalize(call: Kept, case: Case, planes: list[Array]) -> Any:
    if case.format != "rgb24":
        return [call(cv2.equalizeHist, planes[0]), *(call(cv2.copyTo, plane, None) for plane in planes[1:])]
    yuv = call(cv2.cvtColor, planes[0], cv2.COLOR_RGB2YCrCb)
    cv2.insertChannel(call(cv2.equalizeHist, call(cv2.extractChannel, yuv, 0)), yuv, 0)
    return call(cv2.cvtColor, yuv, cv2.COLOR_YCrCb2RGB)


def grade(call: Kept, case: Case, planes: list[Array]) -> Any:
    """Saturation and inversion are one matrix. The result is planar, as OpenCV cannot write NV12."""
    matrix = np.hstack([-1.2 * np.eye(3) + 0.2 * np.array([[0.2126, 0.7152, 0.0722]] * 3), [[255]] * 3])
    return call(cv2.cvtColor, call(cv2.transform, to_rgb(call, planes), matrix), cv2.COLOR_RGB2YUV_I420)


def edges(call: Kept, case: Case, planes: list[Array]) -> Any:
    strength = sobel(call, gaussian(call, call(cv2.cvtColor, planes[0], cv2.COLOR_RGB2GRAY), 0.66))
    return call(cv2.compare, strength, 40, cv2.CMP_LE)


def normalized(call: Kept, rgb: Array) -> None:
    for channel in range(3):
        scaled(call, call(cv2.extractChannel, rgb, channel), 1 / 255 / 0.225, -2)


def tensor(call: Kept, case: Case, planes: list[Array]) -> None:
    normalized(call, call(cv2.resize, to_rgb(call, planes), case.new_size, interpolation=cv2.INTER_AREA))


def crops(call: Kept, case: Case, planes: list[Array]) -> None:
    rgb = to_rgb(call, planes)
    for x, y, width, height in case.boxes():
        normalized(call, call(cv2.resize, rgb[y : y + height, x : x + width], case.new_size))


def whole_job(case: Case) -> Callable[[Kept, Case, list[Array]], Any] | None:
    yuv = case.format.startswith(("yuv", "nv"))
    each = EACH_PLANE.get(case.job) or (None if yuv else EACH_COLOR.get(case.job))
    if each:
        return lambda call, case, planes: [each(call, case, plane) for plane in planes]
    if case.job in EACH_COLOR and case.format == "nv12":
        return by_way_of_rgb
    if case.job == "equalize" and case.format in ("gray", "rgb24", "nv12", "yuv420p", "yuv444p"):
        return equalize
    if case.job == "format" and (case.format, case.options["name"]) == ("nv12", "rgb24"):
        return lambda call, case, planes: to_rgb(call, planes)
    if (
        case.job == "format"
        and case.format in ("rgb24", "rgba", "rgb0")
        and case.options["name"] == "yuv420p"
    ):
        return to_yuv
    return {"grade": grade, "edges": edges, "tensor": tensor, "crops": crops}.get(case.job)


def measure(case: Case, seconds: float) -> float | None:
    job = whole_job(case)
    if job is None or case.options.get("frames"):
        return None
    picture = case.picture()
    ring = [[plane.copy() for plane in picture] for _ in range(ring_length(case.bytes))]
    call = Kept()
    try:
        made = job(call, case, ring[0])
    except cv2.error:
        return None
    # Each frame has outputs of its own, whose memory is mapped by now; the arrays in between are shared.
    final = {id(array) for array in (made if isinstance(made, list) else [made])}
    places = [place for place, kept in enumerate(call.results) if id(kept) in final]
    outputs = [{place: call.results[place].copy() for place in places} for _ in ring]

    def run(frame: int) -> None:
        call.next = 0
        for place in places:
            call.results[place] = outputs[frame][place]
        job(call, case, ring[frame])

    return host_median(run, len(ring), seconds)
