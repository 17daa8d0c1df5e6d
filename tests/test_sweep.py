"""Every filter, over every format, against its reference.

Each kernel is a compile on the other devices, so they take a few formats for each case, in rotation.
PIXFUSE_TEST_FORMATS sets how many, and PIXFUSE_TEST_SHARD=I/N takes a share of the cases.
"""

import os
from dataclasses import replace

import frames
import numpy as np
import pytest
import references
from conftest import ROOT, Command
from library import FORMATS, context
from pictures import describe, textured

pytestmark = pytest.mark.plain

SHARPEN = (0, -1, 0, -2, 7, -1, 0, 0, -1)
SHEAR = (0.9, 0.21, -1.3, -0.17, 1.1, 2.4)
TILT = (1.1, 0.1, 0.3, 0.05, 0.9, 1.2, 0.002, 0.001, 1)
ORANGE = (250, 120, 10)

# A value may be a function of the input's width and height.
CASES = {
    "adjust": [
        {"brightness": 12, "contrast": 1.3, "saturation": 0.6},
        {"saturation": 1.2, "gamma": 0.7},
        {"gamma": 2.2},
    ],
    "bilateral": [{}, {"radius": 1, "sigma_color": 12, "sigma_space": 0.8}],
    "blend": [{"image": "in1"}, {"image": "in1", "amount": 0.2}],
    "box": [{"radius": 2}, {"radius": 0}, {"radius": 24}, {"radius": 25}, {"radius": 500}],
    "convolve": [
        {"kernel": SHARPEN},
        {"kernel": (1, 0, 0, 0, 0, -1, 0, 0, 0), "bias": 128},
        {"kernel": tuple(range(25)), "scale": 0.002},
    ],
    "crop": [
        {"x": lambda w, h: w // 3, "y": lambda w, h: h // 2},
        {"width": lambda w, h: w - w // 3, "height": lambda w, h: h - h // 2},
        {"x": lambda w, h: w // 2, "y": 0, "width": 1, "height": lambda w, h: h},
    ],
    "deinterlace": [{}, {"field": "bottom"}],
    "dilate": [{"radius": 3}],
    "erode": [{}, {"radius": 20}],
    "flip": [{}, {"direction": "vertical"}, {"direction": "both"}],
    "format": [
        *(
            {"name": name}
            for name in ["rgb24", "nv12", "gray", "rgba64", "yuv444p16", "p010", "uyvy422", "ya16", "rgbpf16"]
        ),
        {"name": "yuv420p12", "matrix": "bt2020", "range": "full"},
        {"name": "rgbf32", "matrix": "smpte240m", "range": "full", "siting": "center"},
        {"name": "gray16", "range": "limited"},
    ],
    "gaussian": [
        {"sigma": 2},
        {"sigma": 0.66},
        {"sigma": 0},
        {"sigma": 8},
        {"sigma": 8.5},
        {"sigma": 30},
        {"sigma": 250},
    ],
    "invert": [{}],
    "knn": [{}, {"noise": 0.15, "blend": 0.4, "radius": 2}, {"noise": 0.2, "map": True}],
    "lut": [{"file": ROOT / "tests" / "samples" / "warm.cube"}],
    "median": [{}, {"radius": 3}],
    "nlmeans": [{"h": 25, "patch": 3, "search": 5, "frames": 0}],
    "normalize": [
        {"mean": 0.45, "std": 0.225},
        {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)},
    ],
    "overlay": [{"image": "in1", "x": 3, "y": -1, "opacity": 0.7}, {"image": "in1"}],
    "pad": [
        {"x": 2, "y": 4, "color": ORANGE},
        {"width": lambda w, h: w + 7, "height": lambda w, h: h + 5},
        {"x": 1, "y": 3, "color": (200, 128)},
        {"x": 6, "y": 2, "border": "mirror"},
        {"x": 3, "y": 2, "border": "clamp"},
    ],
    "resize": [
        *(
            {"width": width, "height": height, "method": method}
            for width, height in [(17, 9), (90, 61)]
            for method in ["lanczos", "bicubic", "bilinear", "area", "nearest"]
        ),
        {"width": 50},
        {"width": lambda w, h: w},
        {"height": 1},
        {"width": 31, "height": 40, "fit": "pad", "color": ORANGE},
        {"width": 30, "height": 41, "fit": "crop", "method": "bilinear"},
    ],
    "rotate": [
        {"degrees": 10},
        {"degrees": 90},
        {"degrees": 180},
        {"degrees": -90},
        {"degrees": 90, "expand": False, "border": "fill"},
        {"degrees": -37, "method": "bicubic", "expand": True, "color": ORANGE},
        {"degrees": 200, "method": "nearest", "border": "clamp"},
    ],
    "sobel": [{}],
    "split": [{"image": "in1", "position": 0.3}],
    "threshold": [{}, {"level": 100}],
    "tonemap": [{"transfer": "pq"}, {"transfer": "hlg", "peak": 600}, {}],
    "transpose": [{}],
    "unsharp": [{}, {"sigma": 2.5, "amount": 0.6, "threshold": 5}, {"sigma": 20}],
    "warp": [
        {"matrix": SHEAR},
        {"matrix": TILT, "width": 40, "height": 33, "method": "bicubic", "border": "clamp"},
        {"matrix": SHEAR, "inverse": True, "color": (10, 200, 30, 128), "method": "nearest"},
    ],
}

# No formula says what these give, sample by sample. They are held to their properties in these files.
TESTED_APART = {"denoise": "test_denoise.c", "equalize": "test_measure.c", "noise": "test_pixels.py"}

SIZES = [(37, 23), (1, 1), (70, 34), (2, 3), (5, 1), (1, 6), (8, 8)]
LAYOUTS = ["padded", "tight", "unaligned", "upside_down"]
SECOND_FORMATS = ["rgba", "nv12", "gray", "rgba64", "rgb24", "ya8", "yuv444p10"]


def spelled(value):
    return f'"{value}"' if isinstance(value, os.PathLike) else str(value).lower()


def stage(name, options):
    return f"{name}({', '.join(f'{key}={spelled(value)}' for key, value in options.items())})"


def tags_for(name, turn, sitings=("left", "center", "topleft")):
    form = describe(name)
    if form.family == "yuv":
        matrix = ["bt601", "bt709", "bt2020", "smpte240m", "fcc"][turn % 5]
        return {
            "matrix": matrix,
            "range": ["limited", "full"][turn % 2],
            "siting": sitings[turn % len(sitings)],
        }
    if form.channels[-1] == "a" and turn % 3 == 1:
        return {"alpha": "premultiplied"}
    if form.depth == 16 and turn % 3 == 2:
        return {"bits": 11}
    return {"range": "limited"} if form.family == "y" and not form.floats and turn % 4 == 3 else {}


def reference_result(function, options, pictures, nudge=0):
    """With a `nudge`, levels and positions are off by about as much as single precision may be."""
    rng = np.random.default_rng(nudge)
    loaded = [frames.load(picture) for picture in pictures]
    if nudge:
        loaded = [f.each(lambda plane, _: plane + rng.normal(0, 5e-4, plane.shape)) for f in loaded]
        loaded[0] = replace(loaded[0], jitter=rng.normal(0, 2e-5))
    return frames.store(
        function(loaded[0], **(options | ({"image": loaded[1]} if "image" in options else {})))
    )


def assert_matches(got, function, options, pictures, what):
    """Within rounding and a tenth of the tolerance. Ties aside: those that a nudge of the input tips too."""
    wanted = reference_result(function, options, pictures)
    assert (got.format, got.size) == (wanted.format, wanted.size), what
    form, white = describe(got.format), got.white
    opacity = wanted.codes[-1] / white if form.channels[-1] == "a" else 1
    allowed = got.tolerance if form.floats or white > 4095 else 0.6
    if options.get("sigma", 0) > 8:  # blurred on a coarser grid
        allowed += 3e-4 * white / np.maximum(opacity, 0.004)
    for c, (codes, exact) in enumerate(zip(got.codes, wanted.codes, strict=True)):
        excess = abs(codes - exact) - allowed * np.maximum(1, abs(exact) / white)
        wrong = ~(excess <= 0) & ((opacity > 0.004) | (form.channels[c] == "a"))
        for nudge in range(1, 25):
            if not wrong.any():
                break
            wrong &= ~(
                excess <= 1.5 * abs(reference_result(function, options, pictures, nudge).codes[c] - exact)
            )
        for y, x in np.argwhere(wrong)[:1]:
            pytest.fail(
                f"{what}: {wrong.sum()} samples of channel {c}; ({x}, {y}) is {codes[y, x]}, not {exact[y, x]}",
                pytrace=False,
            )


def all_cases():
    share, shares = map(int, os.environ.get("PIXFUSE_TEST_SHARD", "0/1").split("/"))
    cases = [(name, index) for name, options in CASES.items() for index in range(len(options))]
    return [pytest.param(n, *case, id=f"{case[0]}-{case[1]}") for n, case in enumerate(cases)][share::shares]


@pytest.mark.parametrize(("number", "name", "index"), all_cases())
def test_filter_matches_its_reference(device, number, name, index):
    usual = {"cpu": len(FORMATS), "emulate": int(index == 0)}.get(device, 3)
    count = int(os.environ.get("PIXFUSE_TEST_FORMATS", usual))
    for turn in range(number, number + count):
        format = FORMATS[turn * 7 % len(FORMATS)]
        for size in (
            (SIZES[0], SIZES[1 + turn % 6])
            if device == "cpu"
            else (SIZES[turn % 2 * 2], SIZES[turn % 7])[: 1 + (device != "emulate")]
        ):
            options = {
                key: value(*size) if callable(value) else value for key, value in CASES[name][index].items()
            }
            pictures = [textured(format, *size, turn, **tags_for(format, turn + number))]
            if "image" in options:
                other = SECOND_FORMATS[(turn + index) % len(SECOND_FORMATS)]
                tags = tags_for(other, turn // 2, [pictures[0].tags.get("siting", "left")])
                pictures.append(textured(other, *((9, 14) if name == "overlay" else size), 99, **tags))
            text = stage(name, options)
            got = context(device).run(text, *pictures, layout=LAYOUTS[turn % 4])
            what = f"'{text}' on " + " and ".join(
                f"{p.format}:{p.size[0]}x{p.size[1]} {p.tags}" for p in pictures
            )
            assert_matches(got, getattr(references, name), options, pictures, what)


def test_every_filter_and_option_has_a_case():
    for declared in Command(ROOT).json("filters"):
        name = declared["name"]
        if name in TESTED_APART:
            assert name in (ROOT / "tests" / TESTED_APART[name]).read_text()
            continue
        assert hasattr(references, name) and name in CASES, f"{name} needs a reference, and cases"
        assert {option["name"] for option in declared["options"]} == set().union(*CASES[name]), name
