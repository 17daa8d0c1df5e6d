"""NVIDIA Performance Primitives, called through ctypes on PyTorch's memory."""

from __future__ import annotations

import ctypes
import math
import shutil
from collections.abc import Callable
from ctypes import c_double, c_float, c_int, c_size_t, c_void_p
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import torch
from cases import Case, plane_shapes
from gpu import device_median, upload_ring
from peer_torch import bell

REPLICATE = 2
METHODS = {"nearest": 1, "bilinear": 2, "bicubic": 4, "area": 8, "lanczos": 16}
TYPES = {torch.uint8: "8u", torch.int16: "16u", torch.float32: "32f"}


class Pair(ctypes.Structure):
    _fields_ = [("x", c_int), ("y", c_int)]


class Rectangle(ctypes.Structure):
    _fields_ = [("corner", Pair), ("size", Pair)]


class StreamContext(ctypes.Structure):
    _fields_ = [("stream", c_void_p), ("card", c_int * 4), ("shared", c_size_t), ("version", c_int * 4)]


class Unsupported(Exception):
    pass


@cache
def libraries() -> list[ctypes.CDLL]:
    """Those of the toolkit that nvcc belongs to. The first is the one that the rest need."""
    folder = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parent.parent / "lib64"
    return [ctypes.CDLL(str(path)) for path in sorted(folder.glob("libnpp[ci]*.so"))]


@cache
def stream_context() -> StreamContext:
    card = torch.cuda.get_device_properties(0)
    limits = (0, card.multi_processor_count, card.max_threads_per_multi_processor, 1024)
    return StreamContext(None, limits, 48 << 10, (card.major, card.minor, 0, 0))


def function(name: str) -> Any:
    for library in libraries():
        if hasattr(library, f"nppi{name}_Ctx"):
            return getattr(library, f"nppi{name}_Ctx")
    raise Unsupported(name)


def size(image: Any) -> Pair:
    return Pair(image.shape[1], image.shape[0])


def whole(image: Any) -> Rectangle:
    return Rectangle(Pair(), size(image))


def step(image: Any) -> int:
    return int(image.stride(0) * image.element_size())


def kind(image: Any) -> str:
    return f"{TYPES[image.dtype]}_C{image.shape[2]}R"


def sample(image: Any, value: float) -> Any:
    return c_float(value) if image.dtype == torch.float32 else int(value)


def subsampling(case: Case, plane: Any) -> int:
    return int(round(case.size[0] / plane.shape[1]))


def pointers(*images: Any) -> Any:
    return (c_void_p * len(images))(*(image.data_ptr() for image in images))


def matrix(number: Any, *rows: list[float]) -> Any:
    return (number * sum(map(len, rows)))(*sum(rows, []))


class Script:
    """The calls for one frame, with their arguments ready. A tensor stands for its address."""

    def __init__(self) -> None:
        self.calls: list[tuple[Any, list[Any]]] = []
        self.memory: list[Any] = []

    def new(self, like: Any, shape: tuple[int, ...] | None = None, dtype: Any = None) -> Any:
        self.memory.append(like.new_empty(shape or like.shape, dtype=dtype or like.dtype))
        return self.memory[-1]

    def add(self, name: str, *arguments: Any) -> None:
        self.memory.append(arguments)
        plain = [c_void_p(a.data_ptr()) if isinstance(a, torch.Tensor) else a for a in arguments]
        self.calls.append((function(name), [*plain, stream_context()]))

    def map(self, name: str, source: Any, result: Any, *more: Any) -> Any:
        self.add(name, source, step(source), result, step(result), size(source), *more)
        return result

    def window(self, name: str, source: Any, *more: Any) -> Any:
        result = self.new(source)
        where = (source, step(source), size(source), Pair(), result, step(result), size(source))
        self.add(f"{name}_{kind(source)}", *where, *more, REPLICATE)
        return result

    def run(self) -> None:
        for call, arguments in self.calls:
            if call(*arguments) < 0:
                raise Unsupported(call.__name__)


def square(case: Case) -> tuple[Pair, Pair]:
    radius = case.options["radius"]
    return Pair(2 * radius + 1, 2 * radius + 1), Pair(radius, radius)


def gaussian(script: Script, plane: Any, sigma: float) -> Any:
    weights = torch.tensor(bell(sigma), device="cuda")
    return script.window("FilterGaussAdvancedBorder", plane, len(weights), weights)


@lru_cache(maxsize=2)
def shared_scratch(length: int) -> Any:
    return torch.empty(length, dtype=torch.uint8, device="cuda")


def median(script: Script, case: Case, plane: Any) -> Any:
    """NPP has no border for it, so the window stays inside the picture."""
    radius, needed = case.options["radius"], ctypes.c_uint()
    inner = plane[radius:-radius, radius:-radius]
    ask = function(f"FilterMedianGetBufferSize_{kind(plane)}")
    ask(size(inner), square(case)[0], ctypes.byref(needed), stream_context())
    scratch = shared_scratch(needed.value + 1)
    return script.map(f"FilterMedian_{kind(plane)}", inner, script.new(plane), *square(case), scratch)


def bilateral(script: Script, case: Case, plane: Any) -> Any:
    color = case.options.get("sigma_color", 30) * case.white / 255
    sigmas = c_float(color**2), c_float(case.options.get("sigma_space", 3) ** 2)
    return script.window("FilterBilateralGaussBorder", plane, case.options["radius"], 1, *sigmas)


def resize(script: Script, case: Case, plane: Any) -> Any:
    width, height = (-(-length // subsampling(case, plane)) for length in case.new_size)
    result = script.new(plane, (height, width, plane.shape[2]))
    sides = [part for image in (plane, result) for part in (image, step(image), size(image), whole(image))]
    script.add(f"Resize_{kind(plane)}", *sides, METHODS[case.options.get("method", "area")])
    return result


def project(script: Script, name: str, plane: Any, numbers: Any) -> None:
    source, result = (plane, size(plane), step(plane), whole(plane)), (script.new(plane), step(plane))
    script.add(f"{name}_{kind(plane)}", *source, *result, whole(plane), numbers, METHODS["bilinear"])


def rotate(script: Script, case: Case, plane: Any) -> None:
    """NPP has no quarter turn that only moves pixels, so its transpose stands in."""
    if case.options["degrees"] == 90:
        return transpose(script, case, plane)
    angle, x, y = math.radians(case.options["degrees"]), plane.shape[1] / 2, plane.shape[0] / 2
    cos, sin = math.cos(angle), math.sin(angle)
    project(
        script,
        "WarpAffine",
        plane,
        matrix(c_double, [cos, sin, x - cos * x - sin * y], [-sin, cos, y + sin * x - cos * y]),
    )


def warp(script: Script, case: Case, plane: Any) -> None:
    project(script, "WarpPerspective", plane, matrix(c_double, list(case.options["matrix"])))


def transpose(script: Script, case: Case, plane: Any) -> None:
    script.map(f"Transpose_{kind(plane)}", plane, script.new(plane, plane.transpose(0, 1).shape))


def crop(script: Script, case: Case, plane: Any) -> None:
    x, y, width, height = (
        case.options[name] // subsampling(case, plane) for name in ("x", "y", "width", "height")
    )
    inner = plane[y : y + height, x : x + width]
    script.map(f"Copy_{kind(plane)}", inner, script.new(inner))


def pad(script: Script, case: Case, plane: Any) -> None:
    x, y = (case.options[name] // subsampling(case, plane) for name in "xy")
    result = script.new(plane, (plane.shape[0] + 2 * y, plane.shape[1] + 2 * x, plane.shape[2]))
    black = (c_float * 4)() if plane.shape[2] > 1 else sample(plane, 0)
    script.add(
        f"CopyConstBorder_{kind(plane)}",
        plane,
        step(plane),
        size(plane),
        result,
        step(result),
        size(result),
        y,
        x,
        black,
    )


def blend(script: Script, case: Case, plane: Any) -> None:
    half, plus = (plane, step(plane), sample(plane, case.white / 2)), 5
    script.add(f"AlphaCompC_{kind(plane)}", *half, *half, script.new(plane), step(plane), size(plane), plus)


def convolve(script: Script, case: Case, plane: Any) -> None:
    weights = torch.tensor(case.options["kernel"], dtype=torch.float32, device="cuda")
    side = math.isqrt(len(weights))
    name = "FilterBorder" if plane.dtype == torch.float32 else "FilterBorder32f"
    script.window(name, plane, weights, Pair(side, side), Pair(side // 2, side // 2))


def histogram(script: Script, case: Case, plane: Any) -> None:
    needed = c_size_t()
    function("HistogramEvenGetBufferSize_8u_C1R")(size(plane), 257, ctypes.byref(needed), stream_context())
    counts, scratch = script.new(plane, (256,), torch.int32), script.new(plane, (needed.value + 1,))
    script.add("HistogramEven_8u_C1R", plane, step(plane), size(plane), counts, 257, 0, 256, scratch)


EACH_PLANE: dict[str, Callable[[Script, Case, Any], Any]] = {
    "bilateral": bilateral,
    "blend": blend,
    "box": lambda script, case, plane: script.window("FilterBoxBorder", plane, *square(case)),
    "convolve": convolve,
    "crop": crop,
    "dilate": lambda script, case, plane: script.window("FilterMaxBorder", plane, *square(case)),
    "erode": lambda script, case, plane: script.window("FilterMinBorder", plane, *square(case)),
    "flip": lambda script, case, plane: script.map(f"Mirror_{kind(plane)}", plane, script.new(plane), 1),
    "gaussian": lambda script, case, plane: gaussian(script, plane, case.options["sigma"]),
    "histogram": histogram,
    "invert": lambda script, case, plane: script.map(f"Not_{kind(plane)}", plane, script.new(plane)),
    "median": median,
    "pad": pad,
    "resize": resize,
    "rotate": rotate,
    "transpose": transpose,
    "warp": warp,
}


def to_rgb(script: Script, case: Case, planes: list[Any]) -> Any:
    luma = planes[0]
    rgb = script.new(luma, (*luma.shape[:2], 3))
    script.add("NV12ToRGB_709CSC_8u_P2C3R", pointers(*planes), step(luma), rgb, step(rgb), size(luma))
    return rgb


def to_yuv(script: Script, case: Case, planes: list[Any]) -> list[Any]:
    rgb = planes[0]
    planar = [script.new(rgb, shape) for shape in plane_shapes("yuv420p", case.size)]
    script.add(
        "RGBToYCbCr420_8u_C3P3R",
        rgb,
        step(rgb),
        pointers(*planar),
        (c_int * 3)(*map(step, planar)),
        size(rgb),
    )
    return planar


def grade(script: Script, case: Case, planes: list[Any]) -> None:
    rows = [[0.2 * k - 1.2 * (i == j) for j, k in enumerate((0.2126, 0.7152, 0.0722))] for i in range(3)]
    rgb = to_rgb(script, case, planes)
    graded = script.map(
        "ColorTwist32f_8u_C3R", rgb, script.new(rgb), matrix(c_float, *(r + [255] for r in rows))
    )
    planar = to_yuv(script, case, [graded])
    steps, (luma, chroma) = (c_int * 3)(*map(step, planar)), map(script.new, planes)
    script.add(
        "YCbCr420_8u_P3P2R", pointers(*planar), steps, luma, step(luma), chroma, step(chroma), size(rgb)
    )


def edges(script: Script, case: Case, planes: list[Any]) -> None:
    three, five, euclidean, at_most = 200, 201, 2, 1
    gray = script.map("RGBToGray_8u_C3C1R", planes[0], script.new(planes[0][..., :1]))
    smooth, strength = script.window("FilterGaussBorder", gray, five), script.new(gray, dtype=torch.int16)
    source = smooth, step(smooth), size(smooth), Pair()
    results = None, 0, None, 0, strength, step(strength), None, 0
    script.add(
        "GradientVectorSobelBorder_8u16s_C1R", *source, *results, size(gray), three, euclidean, REPLICATE
    )
    script.add(
        "CompareC_16s_C1R", strength, step(strength), 40, script.new(gray), step(gray), size(gray), at_most
    )


def tensor(script: Script, case: Case, planes: list[Any]) -> None:
    small = resize(script, case, to_rgb(script, case, planes))
    floats = script.map("Convert_8u32f_C3R", small, script.new(small, dtype=torch.float32))
    scaling = matrix(c_float, *([(i == j) / 255 / 0.225 for j in range(3)] + [-2] for i in range(3)))
    script.add("ColorTwist_32f_C3IR", floats, step(floats), size(floats), scaling)
    planar = [script.new(floats[..., :1]) for _ in range(3)]
    script.add("Copy_32f_C3P3R", floats, step(floats), pointers(*planar), step(planar[0]), size(floats))


WHOLE_FRAME: dict[str, Callable[[Script, Case, list[Any]], Any]] = {
    "grade": grade,
    "edges": edges,
    "tensor": tensor,
    "nv12 to rgb24": to_rgb,
    "rgb24 to yuv420p": to_yuv,
}


def job_of(case: Case) -> str:
    return f"{case.format} to {case.options['name']}" if case.job == "format" else case.job


def script_for(case: Case, planes: list[Any]) -> Script:
    script = Script()
    if case.job in EACH_PLANE:
        for plane in planes:
            EACH_PLANE[case.job](script, case, plane)
    else:
        WHOLE_FRAME[job_of(case)](script, case, planes)
    return script


def measure(case: Case, seconds: float) -> float | None:
    if job_of(case) not in (*EACH_PLANE, *WHOLE_FRAME):
        return None
    try:
        scripts = [script_for(case, planes) for planes in upload_ring(case)]
        return device_median(lambda frame: scripts[frame].run(), len(scripts), seconds)
    except Unsupported:
        return None
