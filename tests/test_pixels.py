"""The pixel rules, each on a small picture whose right result is known."""

import itertools

import numpy as np
import pytest
import references
from conftest import ROOT
from frames import SITES
from library import FORMATS, context, largest_difference
from pictures import Picture, describe, flat, from_array, textured
from test_sweep import check, stage

pytestmark = pytest.mark.plain


@pytest.fixture
def run(device):
    return context(device).run


def thinned(device, items, keep=2):
    """Every item on the CPU; elsewhere, where each is a compile, a few that are spread over them."""
    items = list(items)
    return (
        items if device == "cpu" else items[:: -(-len(items) // (keep if device == "emulate" else 4 * keep))]
    )


def first(picture):
    return [channel[0, 0] for channel in picture.codes]


# ---- Colour ----


@pytest.mark.parametrize(
    ("name", "codes", "tags", "rgb"),
    [
        ("nv12", (16, 128, 128), {}, (0, 0, 0)),
        ("nv12", (235, 128, 128), {}, (255, 255, 255)),
        ("nv12", (128, 128, 128), {"range": "full"}, (128, 128, 128)),
        ("nv12", (81, 90, 240), {"matrix": "bt601"}, (254, 0, 0)),
        ("nv12", (81, 90, 240), {"matrix": "bt709"}, (255, 24, 0)),
        ("yuv420p10", (64, 512, 512), {}, (0, 0, 0)),
        ("yuv420p10", (940, 512, 512), {}, (255, 255, 255)),
        ("p010", (4096 / 64, 512, 512), {}, (0, 0, 0)),
        ("p010", (60160 / 64, 512, 512), {}, (255, 255, 255)),
    ],
)
def test_yuv_to_rgb(run, name, codes, tags, rgb):
    assert first(run("format(rgb24)", flat(name, 2, 2, codes, **tags))) == list(rgb)


@pytest.mark.parametrize("name", ["rgb24", "bgr24"])
def test_red_stays_red_one_way(run, name):
    assert first(run("format(yuv444p, bt709)", flat(name, 1, 1, (255, 0, 0)))) == [63, 102, 240]


def test_the_matrix_is_guessed_from_the_size_once(run):
    assert first(run("format(rgb24)", flat("nv12", 1280, 2, (63, 102, 240)))) == [255, 1, 0]
    small = run("crop(0, 0, 2, 2)", flat("nv12", 1280, 2, (63, 102, 240)))
    assert first(run("format(rgb24)", small)) == [255, 1, 0]


@pytest.mark.parametrize(
    ("siting", "row"), [("left", [100, 150, 200, 200]), ("center", [100, 125, 175, 200])]
)
def test_chroma_siting(run, siting, row):
    picture = Picture("yuv422p", [[50] * 4, [100, 200], [100, 200]], {"siting": siting})
    assert run("format(yuv444p)", picture).codes[1].tolist() == [row]


def test_chroma_comes_from_both_rows(run):
    stripes = from_array("rgb24", [[(255, 0, 0)] * 2, [(0, 0, 255)] * 2])
    assert first(run("format(yuv420p)", stripes))[1:] == [165, 175]


def ramp(name, width, height, siting, field_order="progressive"):
    """Each sample is a linear function of where it sits, which interpolation must keep."""
    picture = flat(name, width, height, (0, 0, 0), siting=siting, fields=field_order)
    for c, channel in enumerate(picture.codes):
        steps = describe(name).sub if c else (1, 1)
        x, y = (
            i * s + site * (s - 1)
            for i, s, site in zip(np.indices(channel.shape)[::-1], steps, SITES[siting], strict=True)
        )
        channel[:] = 10000 + 400 * x + 240 * y
    return picture


def inner_difference(a, b, margin=4):
    return max(
        abs(x - y)[margin:-margin, margin:-margin].max() for x, y in zip(a.codes, b.codes, strict=True)
    )


def test_chroma_stays_in_place_between_any_two_layouts(device, run):
    layouts = list(itertools.product(["yuv420p16", "yuv422p16", "yuv444p16"], SITES))
    for (old, was), (new, now), order in thinned(
        device, itertools.product(layouts, layouts, ["progressive", "top"]), 4
    ):
        got = run(f"format({new}, siting={now})", ramp(old, 33, 32, was, order))
        assert inner_difference(got, ramp(new, 33, 32, now)) <= 1, (old, was, new, now, order)


MOVES = [
    "crop(3, 5)",
    "crop(2, 2)",
    "resize(80, 72, bilinear)",
    "resize(20, 24, bicubic)",
    "rotate(3)",
    "pad(x=1, y=1, border=clamp)",
]


def test_chroma_moves_with_its_luma(device, run):
    for chain, siting, order in thinned(device, itertools.product(MOVES, SITES, ["progressive", "top"]), 3):
        got = run(f"{chain} | format(yuv444p16)", ramp("yuv420p16", 40, 48, siting, order))
        assert abs(got.codes[0] - got.codes[1])[9:-9, 7:-7].max() <= 12, (chain, siting, order)


def test_the_destination_chooses_format_and_tags(run):
    red = flat("rgb24", 2, 2, (255, 0, 0))
    assert first(run("", red, into="nv12", matrix="bt709")) == [63, 102, 240]
    assert first(run("", red, into="rgb48", bits=12)) == [4095, 0, 0]
    assert first(run("", flat("gray10", 1, 1, [1023]), into="gray16")) == [65535]
    assert first(run("", flat("rgba", 1, 1, (100, 50, 0, 51)), into="rgba", alpha="premultiplied")) == [
        20,
        10,
        0,
        51,
    ]
    assert first(run("", flat("grayf32", 1, 1, [0.2159], transfer=8), into="gray", transfer=13)) == [128]


def test_values_between_stages_are_neither_rounded_nor_clamped(run):
    picture = textured("gray", 9, 5)
    chain = "adjust(brightness=300.4) | format(gray) | adjust(0, 0.01) | adjust(0, 100) | adjust(-300.4)"
    assert largest_difference(run(chain, picture), picture) == 0
    assert first(run("adjust(brightness=510)", flat("grayf32", 1, 1, [0.5]))) == [2.5]


def test_a_steep_gamma_keeps_black(device, run):
    for name, matrix in thinned(device, itertools.product(["nv12", "p010"], ["bt601", "bt709", "bt2020"]), 1):
        black = run("", flat("rgb24", 4, 4, (0, 0, 0)), into=name, matrix=matrix)
        assert not run("gaussian | adjust(gamma=6) | format(rgb48)", black).array().any()


def test_an_empty_chain_changes_no_code(device, run):
    for name in thinned(device, FORMATS):
        picture = textured(name, 19, 7)
        assert largest_difference(run("", picture), picture) == 0, name


def test_tone_mapping_keeps_gray_and_order(run):
    for transfer, diffuse_white in [(16, 0.58), (18, 0.75)]:
        levels = np.linspace(0, 1, 101)
        got = run("tonemap", Picture("rgbf32", [levels] * 3, {"transfer": transfer}))
        assert np.ptp(got.array(), axis=2).max() < 1e-4 and np.diff(got.codes[0]).min() > -1e-6
        assert np.interp([0, diffuse_white, 1], levels, got.codes[0][0]) == pytest.approx(
            [0, 0.89, 1], abs=0.01
        )
        assert (got.tags["transfer"], got.tags["primaries"]) == (1, 1)


@pytest.mark.parametrize(("name", "white"), [("rgb24", 255), ("yuv420p10", 1020), ("grayf32", 1)])
def test_noise_is_white_and_gaussian(run, name, white):
    count = len(describe(name).channels)
    gray = flat(name, 256, 256, [white / 2 if white == 1 else white // 2] * count)

    def noise(seed):
        noisy = run(f"noise(12, {seed})", gray)
        return [(a - b)[:128, :128] * 255 / white / 12 for a, b in zip(noisy.codes, gray.codes, strict=True)]

    planes = noise(1)
    assert np.array_equal(planes, noise(1))
    for plane in planes:
        assert [plane.mean(), plane.std(), (plane**4).mean() / 3] == pytest.approx([0, 1, 1], abs=0.08)
    others = [*noise(2), np.roll(planes[0], 1, 0), np.roll(planes[0], 1, 1)]
    correlations = np.corrcoef([plane.ravel() for plane in planes + others])
    assert abs(correlations - np.eye(len(correlations))).max() < 0.04


# ---- Alpha ----


def test_hidden_colour_does_not_bleed(device, run):
    pair = from_array("rgba", [[(255, 255, 255, 0), (0, 0, 0, 255)]])
    assert first(run("resize(1, 1)", pair)) == [0, 0, 0, 128]
    picture = textured("rgba", 24, 16)
    other = from_array("rgba", np.where(picture.array()[..., 3:] == 0, (255, 0, 255, 0), picture.array()))
    for chain in thinned(
        device,
        ["gaussian(2)", "box(30)", "rotate(9)", "bilateral", "knn", "unsharp", "median", "nlmeans", "dilate"],
    ):
        assert largest_difference(run(chain, picture), run(chain, other)) == 0, chain


def test_a_fourth_byte_is_not_alpha(run):
    picture = flat("bgr0", 8, 8, (10, 100, 200))
    assert first(run("gaussian(2) | format(rgba)", picture)) == [10, 100, 200, 255]


@pytest.mark.parametrize("range", ["limited", "full"])
def test_a_resized_logo_is_clear_where_it_was(run, range):
    under = textured("yuv420p", 16, 16, range=range)
    logo = flat("rgba", 4, 4, (255, 0, 0, 0))
    assert largest_difference(run("overlay([in1 | resize(8, 8)], 3, 3)", under, logo), under) == 0


# ---- Geometry ----


def test_resize_is_centred(run):
    assert run("resize(4, 1, bilinear)", Picture("gray", [[0, 100]])).codes[0].tolist() == [[0, 25, 75, 100]]
    picture = textured("gray", 37, 23)
    for size in ["11, 9", "90, 50"]:
        assert (
            largest_difference(
                run(f"flip(both) | resize({size})", picture), run(f"resize({size}) | flip(both)", picture)
            )
            <= 1
        )


def test_odd_sizes_keep_their_last_row_and_column(run):
    picture = flat("yuv420p", 161, 121, (50, 60, 70))
    for channel in picture.codes:
        channel[-1, :] = channel[:, -1] = 200
    got = run("resize(width=161) | invert | transpose | transpose | invert", picture)
    assert [channel.shape for channel in got.codes] == [(121, 161), (61, 81), (61, 81)]
    assert largest_difference(got, picture) == 0


def test_turns_and_flips_lose_nothing(device, run):
    for name in thinned(device, (name for name in FORMATS if "422" not in name)):
        picture = textured(name, 13, 10)
        turned = run("rotate(90)", picture)
        assert all(
            np.array_equal(np.rot90(a, -1), b) for a, b in zip(picture.codes, turned.codes, strict=True)
        ), name


def test_each_stage_has_its_own_border(run):
    """Padding the source once would leave the derivative's sign as it is past the edge."""
    got = run("convolve((0,0,0, -1,0,1, 0,0,0), bias=128) | box(1)", Picture("gray", [[0, 30, 60, 90, 120]]))
    assert got.codes[0].tolist() == [[168, 168, 188, 168, 168]]


# ---- Interlacing ----

BY_FIELD = [
    "gaussian(2)",
    "gaussian(20)",
    "box(3)",
    "box(40)",
    "unsharp",
    "bilateral(3, 300)",
    "knn(5)",
    "median(2)",
    "erode",
    "nlmeans(500, 3, 5)",
    "denoise(sigma=200)",
    "convolve((1,1,1, 1,1,1, 1,1,1))",
    "resize(30, 12)",
    "resize(30, 64)",
    "resize(90, 24, fit=crop)",
    "rotate(20)",
    "format(rgb24) | format(nv12)",
    "format(yuv422p) | format(siting=topleft) | format(nv12)",
    "crop(1, 2)",
    "pad(x=1, y=2, border=mirror)",
    "overlay(in0, 3, 2)",
]


def test_fields_do_not_mix(device, run):
    picture = flat("nv12", 20, 24, (0, 0, 0), fields="top")
    for channel, levels in zip(picture.codes, [(90, 160), (110, 140), (150, 120)], strict=True):
        channel[::2], channel[1::2] = levels
    for chain in thinned(device, BY_FIELD, 3):
        got = run(chain, picture)
        assert got.tags["fields"] == "top", chain
        for before, after in zip(picture.codes, got.codes, strict=True):
            assert abs(after - np.resize(before[:2, 0], len(after))[:, None]).max() <= 1, chain


def test_a_field_is_filtered_as_a_picture_of_its_own(device, run):
    picture = textured("rgba", 21, 15, fields="bottom")
    for chain in thinned(device, BY_FIELD[:10]):
        woven = run(chain, picture).array()
        for field in (0, 1):
            assert (
                abs(run(chain, from_array("rgba", picture.array()[field::2])).array() - woven[field::2]).max()
                <= 1
            ), chain


@pytest.mark.parametrize(
    ("chain", "order"),
    [
        ("crop(0, 1)", "bottom"),
        ("flip(vertical)", "bottom"),
        ("pad(x=0, y=1)", "bottom"),
        ("deinterlace", None),
    ],
)
def test_the_field_order_follows_the_rows(run, chain, order):
    assert run(chain, textured("gray", 8, 8, fields="top")).tags.get("fields") == order


# ---- Sizes and memory layouts ----


@pytest.mark.parametrize(
    ("format", "name", "options"),
    [
        ("nv12", "format", {"name": "rgb24"}),
        ("rgb24", "format", {"name": "yuyv422"}),
        ("rgba", "gaussian", {}),
        ("gray", "sobel", {}),
    ],
)
def test_every_width(device, format, name, options):
    for width in range(1, 385, 13 if device == "emulate" else 1):
        check(
            device, stage(name, options), getattr(references, name), options, [textured(format, width, 4)], 1
        )


@pytest.mark.parametrize("layout", ["padded", "unaligned", "upside_down"])
def test_a_view_gives_what_a_packed_copy_does(device, run, layout):
    chains = ["invert", "gaussian(1) | format(rgb24)", "resize(50, 31)", "rotate(5)", "median", "crop(3, 1)"]
    for name, chain in thinned(
        device, itertools.product(["gray", "rgb24", "nv12", "rgba64", "yuyv422"], chains)
    ):
        picture = textured(name, 131, 21)
        assert (
            largest_difference(run(chain, picture, layout=layout), run(chain, picture, layout="tight")) == 0
        )


@pytest.mark.parametrize("size", [(1, 200000), (200000, 1)])
def test_a_long_thin_picture_keeps_its_mark(device, run, size):
    picture = flat("gray", *size, [0])
    picture.codes[0].reshape(-1)[-40:] = 200
    chains = [
        "flip(both) | flip(both)",
        "gaussian(1)",
        "median",
        "bilateral",
        f"resize({size[0] * 2}, {size[1] * 2})",
        "box(26) | dilate(60)",
        "transpose",
    ]
    for chain in thinned(device, chains, 1):
        got = run(chain, picture, layout="tight").codes[0]
        assert got[-1, -1] == 200 and not got[: len(got) // 2 + 1, : got.shape[1] // 2 + 1].any(), chain


# ---- NaN and infinity ----

REACHES = {
    "invert": 0,
    "adjust(gamma=2)": 0,
    "threshold": 0,
    "normalize(0.5, 0.5)": 0,
    "tonemap(transfer=hlg)": 0,
    "noise": 0,
    "blend(in0)": 0,
    'lut("tests/samples/warm.cube")': 0,
    "gaussian(1)": 3,
    "box(5)": 5,
    "box(24)": 24,
    "box(30)": 30,
    "gaussian(9)": 27 + 9,
    "unsharp": 3,
    "sobel": 1,
    "bilateral": 3,
    "knn": 3,
    "deinterlace": 1,
    "median": 1,
    "dilate(2)": 2,
    "warp((1,0,0.5, 0,1,0.5), method=bicubic)": 2,
    "resize(200, 180) | resize(100, 90)": 6,
    "resize(50, 45, area) | resize(100, 90, nearest)": 1,
    "format(nv12) | format(rgbaf32)": 3,
}


@pytest.mark.parametrize("odd", [np.nan, np.inf])
def test_odd_floats_stay_within_the_window(device, run, odd, monkeypatch):
    monkeypatch.chdir(ROOT)
    clean, spoilt = textured("rgbaf32", 100, 90), textured("rgbaf32", 100, 90)
    for picture in (clean, spoilt):
        picture.codes[3][:] = 0.5 + picture.codes[3] / 2
    spoilt.codes[1][44, 51] = odd
    y, x = np.indices((90, 100))
    for chain, reach in thinned(device, REACHES.items()):
        outside = np.maximum(abs(y - 44), abs(x - 51)) > reach
        assert abs(run(chain, spoilt).array() - run(chain, clean).array())[outside].max() < 1e-5, chain


def test_odd_floats_saturate_in_integers(run):
    got = run("format(gray)", Picture("grayf32", [[np.nan, np.inf, -np.inf, 1e30, -3]]))
    assert got.codes[0].tolist() == [[0, 255, 0, 255, 0]]
