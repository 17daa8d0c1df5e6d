"""The user's own filters: each shape on each device, C as people write it, and mistakes at their lines."""

import re

import frames
import numpy as np
import pytest
import references
from conftest import ROOT
from library import Context, Refused
from pictures import Picture, textured
from test_sweep import assert_matches, stage

pytestmark = pytest.mark.plain

SHAPES = ROOT / "tests" / "samples" / "shapes.c"


def vignette(frame, strength):
    frame = frames.to_family(frame, "rgb")
    x, y = np.meshgrid(*((np.arange(side) + 0.5) / side - 0.5 for side in frame.size))
    return frame.with_colors([plane * (1 - 2 * strength * (x * x + y * y)) for plane in frame.colors])


def ripple(frame, reach, along):
    assert along == "columns"
    return references.gather(frame, frame.size, lambda x, y: (x, y + reach * np.sin(x / 3)))


def lean(frame, radius, bright):
    dy, dx = np.indices((2 * radius + 1,) * 2) - radius
    kernel = 1 + 3 * radius + 2 * dx + dy
    assert bright
    return frames.premultiply(frame).each_grid(
        lambda p: np.maximum(references.weighted(p, kernel / kernel.sum()), p)
    )


def trail(frame, radius):
    return references.separable(frame, lambda step: np.arange(2 * radius + 1) + 1)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (vignette, {"strength": 0.7}),
        (ripple, {"reach": -3, "along": "columns"}),
        (lean, {"radius": 2, "bright": True}),
        (trail, {"radius": 5}),
    ],
)
def test_each_shape(device, function, options):
    context, text = Context(device), stage(function.__name__, options)
    context.load(SHAPES)
    for name in ["nv12"] if device == "emulate" else ["nv12", "rgba", "grayf32"]:
        for size in [(70, 41), (1, 1)]:
            picture = textured(name, *size)
            assert_matches(context.run(text, picture), function, options, [picture], f"{text} on {name}")


def test_they_fuse_and_are_listed(pixfuse):
    plan = pixfuse.json(
        "explain", "--load", SHAPES, "-f", "vignette | trail | lean | invert", "--input", "rgb24:640x480"
    )
    assert len(plan["passes"]) == 1
    listed = {entry["name"]: entry for entry in pixfuse.json("filters", "--load", SHAPES)}
    assert [option["name"] for option in listed["ripple"]["options"]] == ["reach", "along"]
    assert (
        "from -50 to 50"
        in pixfuse("explain", "--load", SHAPES, "-f", "ripple(51)", "--input", "gray:8x8", status=2).stderr
    )


def run_sources(device, folder, chain, *sources):
    """What the chain makes of a float pixel of 0.25, with these files loaded."""
    context = Context(device)
    for index, source in enumerate(sources):
        path = folder / f"my filter {index}.c"
        path.write_bytes(source if isinstance(source, bytes) else source.encode())
        context.load(path)
    return context.run(chain, Picture("grayf32", [[0.25]])).codes[0][0, 0]


def point(name, value, before=""):
    declaration = f'PXF_FILTER({name}, PXF_PLANES, "Mine")'
    return f"{before}\n{declaration}\nPXF_POINT({name})\n{{\n    p->v[0] = {value};\n}}\n"


def test_plain_c_works(device, tmp_path):
    assert run_sources(device, tmp_path, "plain", SHAPES.with_name("plain.c").read_text()) == pytest.approx(1)


def test_files_keep_their_names_to_themselves(device, tmp_path):
    """Both have a helper and a macro of one name, and one is called as a formula of `blend` is."""
    helper = "#define STEP {}\nPXF_FN float helper(float x) {{ return x + STEP; }}"
    sources = (
        point("mix", "helper(p->v[0])", helper.format(1)),
        point("other", "helper(p->v[0])", helper.format(2)),
    )
    assert run_sources(device, tmp_path, "mix | other | blend(in0)", *sources) == 1.75


def test_the_last_filter_of_a_name_wins(tmp_path):
    assert run_sources("cpu", tmp_path, "invert", point("invert", 2), point("invert", 3)) == 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    source = point("mine", "2 * \\\n p->v[0]", "// Größe").replace("\n", "\r\n").rstrip()
    source = source.replace("  ", "\xa0 ") if encoding.startswith("utf") else source
    assert run_sources("cpu", tmp_path, "mine", source.encode(encoding)) == 0.5


def test_a_compile_error_shows_the_users_line(device, tmp_path):
    with pytest.raises(Refused) as refusal:
        run_sources(device, tmp_path, "invert | mine", point("mine", "brightnes", "#include <math.h>\n"))
    assert re.search(r"my filter 0\.c[:(]6\b.*brightnes", str(refusal.value))


BODY = "\nPXF_POINT(mine) {}"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("", "no PXF_FILTER"),
        ("__global__ void k() {}", r"\.cu file"),
        ('\n\nPXF_FILTER(mine, RGB, "")' + BODY, ":3: expected PXF_RGB or"),
        (
            'PXF_FILTER(mine, PXF_RGB, "",\nPXF_NUMBER(a, 5, 0, 1, ""))' + BODY,
            ":2: the default of a is outside",
        ),
        ('PXF_FILTER(mine, PXF_RGB, "", PXF_NUMBER(a, HALF, 0, 1, ""))' + BODY, "plain number"),
        ('PXF_FILTER(mine, PXF_RGB, "", PXF_INTEGER(a, 0.5, 0, 1, ""))' + BODY, "whole"),
        ('PXF_FILTER(mine, PXF_RGB, "", PXF_FLAG(a, 0, ""), PXF_FLAG(a, 0, ""))' + BODY, "twice"),
        (
            'PXF_FILTER(mine, PXF_RGB, ""' + "".join(f', PXF_FLAG(a{i}, 0, "")' for i in range(13)) + ")",
            "at most 12",
        ),
        ('PXF_FILTER(mine, PXF_RGB, "")\nPXF_POINT(mien) {}', "exactly one of"),
        ('PXF_FILTER(mine, PXF_RGB, "")\nPXF_TAP(mine) {}', "PXF_FINISH"),
        ('PXF_FILTER(mine, PXF_RGB, "", PXF_RADIUS(1, 999, ""))\nPXF_WEIGHT(mine) {}', "up to 24"),
        ('PXF_FILTER(mine, PXF_RGB, "")\nPXF_WEIGHT(mine) { return d; }', "sum to 0"),
        ('PXF_FILTER(mine, PXF_RGB, "', ":1: expected"),
    ],
)
def test_a_wrong_declaration_is_explained(tmp_path, source, words):
    with pytest.raises(Refused, match=words):
        run_sources("cpu", tmp_path, "mine", source)
