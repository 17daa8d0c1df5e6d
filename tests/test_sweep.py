"""Every filter, over every format, against its reference.

Each kernel is a compile on the other devices, so they take a few formats for each case, in rotation.
PIXFUSE_TEST_FORMATS sets how many, PIXFUSE_TEST_SEED turns the rotation, and
PIXFUSE_TEST_SHARD=I/N takes a share of the cases.
"""

import os
import random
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
                f"{what}: {wrong.sum()} wrong in channel {c}; ({x}, {y}) is {codes[y, x]}, not {exact[y, x]}",
                pytrace=False,
            )


def all_cases():
    share, shares = map(int, os.environ.get("PIXFUSE_TEST_SHARD", "0/1").split("/"))
    cases = [(name, index) for name, options in CASES.items() for index in range(len(options))]
    return [pytest.param(n, *case, id=f"{case[0]}-{case[1]}") for n, case in enumerate(cases)][share::shares]


def fitted(options, size):
    return {key: value(*size) if callable(value) else value for key, value in options.items()}


def second_picture(turn, size, first):
    """Of the first's siting: test_pixels.py has the moves from one to another."""
    name = SECOND_FORMATS[turn % len(SECOND_FORMATS)]
    return textured(name, *size, 99, **tags_for(name, turn // 2, [first.tags.get("siting", "left")]))


def check(device, text, function, options, pictures, turn):
    got = context(device).run(text, *pictures, layout=LAYOUTS[turn % 4])
    inputs = " and ".join(f"{p.format}:{p.size[0]}x{p.size[1]} {p.tags}" for p in pictures)
    assert_matches(got, function, options, pictures, f"'{text[:400]}' on {inputs}")


@pytest.mark.parametrize(("number", "name", "index"), all_cases())
def test_filter_matches_its_reference(device, number, name, index):
    usual = {"cpu": len(FORMATS), "emulate": int(index == 0)}.get(device, 3)
    start = number + int(os.environ.get("PIXFUSE_TEST_SEED", 0))
    for turn in range(start, start + int(os.environ.get("PIXFUSE_TEST_FORMATS", usual))):
        format = FORMATS[turn * 7 % len(FORMATS)]
        for size in [SIZES[0], SIZES[1 + turn % 6]][: 1 if device == "emulate" else 2]:
            options, tags = fitted(CASES[name][index], size), tags_for(format, turn + number)
            if name == "tonemap":
                tags |= [{}, {"transfer": 16, "primaries": 12}, {"transfer": 18, "primaries": 1}][turn % 3]
            pictures = [textured(format, *size, turn, **tags)]
            if "image" in options:
                pictures.append(
                    second_picture(turn + index, (9, 14) if name == "overlay" else size, *pictures)
                )
            check(device, stage(name, options), getattr(references, name), options, pictures, turn)


EXTREMES = [
    ("bilateral", {"radius": 64, "sigma_space": 50}, "rgba", (11, 7)),
    ("bilateral", {"sigma_color": 0.01, "sigma_space": 0.01}, "rgb24", (37, 23)),
    ("box", {"radius": 16384}, "nv12", (300, 70)),
    ("convolve", {"kernel": tuple(i % 7 for i in range(129 * 129))}, "rgb24", (11, 7)),
    ("gaussian", {"sigma": 5000}, "nv12", (700, 70)),
    ("gaussian", {"sigma": 0.002}, "nv12", (37, 23)),
    ("knn", {"radius": 32, "noise": 10}, "rgba", (11, 7)),
    ("pad", {"x": 700, "y": 300, "border": "mirror"}, "nv12", (5, 3)),
    ("resize", {"width": 1, "height": 1}, "rgba", (3000, 300)),
    ("resize", {"width": 2, "height": 900}, "nv12", (2500, 3)),
    ("resize", {"width": 3000, "height": 100}, "rgb24", (3, 2)),
    ("rotate", {"degrees": 999999}, "rgb24", (37, 23)),
    ("warp", {"matrix": (0.001, 0, 0, 0, 0.002, 0)}, "gray", (37, 23)),
    ("warp", {"matrix": (1, 0, 1e9, 0, 1, -1e9), "color": 77}, "gray", (37, 23)),
]


@pytest.mark.parametrize(("name", "options", "format", "size"), EXTREMES, ids=[row[0] for row in EXTREMES])
def test_the_ends_of_the_ranges(device, name, options, format, size):
    check(device, stage(name, options), getattr(references, name), options, [textured(format, *size)], 0)


def test_the_longest_chain(device):
    stages = [
        ("blend", {"image": "in1", "amount": 0.01}),
        ("adjust", {"saturation": 1.001}),
        ("box", {"radius": 1}),
        ("flip", {}),
    ] * 64
    pictures = [textured("gray", 37, 23, seed) for seed in (0, 1)]
    check(device, " | ".join(stage(*each) for each in stages), in_turn(stages), {"image": "in1"}, pictures, 0)


def in_turn(stages):
    def chain(frame, image):
        for name, options in stages:
            frame = getattr(references, name)(
                frame, **(options | ({"image": image} if "image" in options else {}))
            )
        return frame

    return chain


@pytest.mark.parametrize("seed", range(8))
def test_a_stage_takes_what_any_other_leaves(seed):
    """Frames pass between stages in many states: premultiplied, in RGB on their way to YUV, and so on."""
    draw = random.Random(seed)
    for turn in range(120):
        format = draw.choice(FORMATS)
        pictures = [
            textured(format, *draw.choice([(19, 13), (16, 12)]), turn, **tags_for(format, turn, ["left"]))
        ]
        pictures.append(second_picture(turn, pictures[0].size, *pictures))
        stages = []
        while len(stages) < 3:
            size = in_turn(stages)(*map(frames.load, pictures)).size
            name = draw.choice(list(CASES))
            options = fitted(draw.choice(CASES[name]), size)
            wide = max(options.get("sigma", 0), options.get("radius", 0)) > 8
            if not wide and (name not in ("blend", "split") or size == pictures[0].size):
                stages.append((name, options))
        text = " | ".join(stage(*each) for each in stages)
        check("cpu", text, in_turn(stages), {"image": "in1"}, pictures, turn)


def test_every_filter_and_option_has_a_case():
    for declared in Command(ROOT).json("filters"):
        name = declared["name"]
        if name in TESTED_APART:
            assert name in (ROOT / "tests" / TESTED_APART[name]).read_text()
            continue
        assert hasattr(references, name) and name in CASES, f"{name} needs a reference, and cases"
        assert {option["name"] for option in declared["options"]} == set().union(*CASES[name]), name
