"""Input past a limit is refused within 1 GB of address space, so without taking what it claims."""

import os
import resource
import struct
import zlib
from pathlib import Path

import pytest
from files import ffmpeg, folder_contents, picture, save

pytestmark = pytest.mark.plain  # the sanitizers reserve terabytes

HUGE = 100_000
WIDTH, HEIGHT = 322, 242  # numbers that occur nowhere else in a small file


@pytest.fixture
def capped(pixfuse):
    """Runs a job, and gives its messages. One that fails must leave nothing."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    def run(*arguments, status=1):
        before = folder_contents()
        done = pixfuse(
            "run",
            *arguments,
            "-o",
            "out.ppm",
            "--device",
            "cpu",
            "--threads",
            2,
            status=status,
            preexec_fn=cap,
        )
        assert (folder_contents() == before) == (status != 0)
        return done.stderr

    save("in.png", picture())
    return run


def swap(spell):
    """Makes a file claim another size, given how it spells a width and a height."""

    def change(contents, side):
        assert spell(WIDTH, HEIGHT) in contents
        return contents.replace(spell(WIDTH, HEIGHT), spell(side, side))

    return change


def packed(form):
    return swap(lambda width, height: struct.pack(form, width, height))


def text(form):
    return swap(lambda width, height: form % (width, height))


def png(contents, side):
    contents = packed(">2I")(contents, side)
    return contents[:29] + struct.pack(">I", zlib.crc32(contents[12:29])) + contents[33:]


jpeg = swap(lambda width, height: struct.pack(">2H", height, width))
webp = swap(lambda width, height: struct.pack("<I", width - 1 | height - 1 << 14))
tiff = swap(lambda width, height: struct.pack("<2H2I2H2I", 256, 4, 1, width, 257, 4, 1, height))
exr = swap(lambda width, height: struct.pack("<2i", width - 1, height - 1))

# A kind of file, how to make it claim a size, and the most that it can claim.
CLAIMS = [
    ("png", [], png, HUGE),
    ("png", [], png, 60_000),
    ("jpg", [], jpeg, 65_500),
    ("webp", ["-lossless", "1"], webp, 16_383),
    ("gif", [], packed("<2H"), 65_535),
    ("tif", ["-pix_fmt", "rgb24"], tiff, HUGE),
    ("tif", ["-pix_fmt", "rgb24"], tiff, 60_000),
    ("jp2", [], packed(">2I"), HUGE),
    ("avif", ["-cpu-used", "8"], packed(">2I"), HUGE),
    ("bmp", [], packed("<2I"), HUGE),
    ("tga", [], packed("<2H"), 65_535),
    ("exr", ["-compression", "zip16"], exr, HUGE),
    ("ppm", [], text(b"%d %d"), HUGE),
    ("pam", [], text(b"%d\nHEIGHT %d"), HUGE),
    ("pfm", [], text(b"%d %d"), HUGE),
    ("y4m", [], text(b"W%d H%d"), HUGE),
    ("avi", ["-c:v", "ffv1"], packed("<2I"), HUGE),
    ("mov", ["-c:v", "qtrle"], packed(">2H"), 65_535),
]


@pytest.mark.parametrize("kind, options, change, side", CLAIMS, ids=[f"{c[0]}-{c[3]}" for c in CLAIMS])
def test_a_small_file_that_claims_a_huge_picture(capped, kind, options, change, side):
    path = Path(f"huge.{kind}")
    ffmpeg("-f", "lavfi", "-i", f"color=red:s={WIDTH}x{HEIGHT}", "-frames:v", 1, *options, path)
    capped(path, status=0)
    os.unlink("out.ppm")
    path.write_bytes(change(path.read_bytes(), side))
    assert path.name in capped(path)


@pytest.mark.parametrize(
    "chain, words",
    [
        ("blend([" * 10_000 + "flip" + "])" * 10_000, "nest at most"),
        ("gaussian(" + "(" * 10_000 + "1" + ")" * 10_001, "nest at most"),
        ("convolve(" + "[" * 10_000, "nest at most"),
        ("flip | " * 10_000 + "flip", "at most 256 stages"),
        ("box(1000000000)", "radius"),
        ("gaussian(1e9)", "sigma"),
        ("median(100000)", "radius"),
        ("dilate(1000000000)", "radius"),
        ("bilateral(100000)", "radius"),
        ("nlmeans(search=100001)", "search"),
    ],
    ids=lambda value: value[:20],
)
def test_a_chain_past_a_limit(capped, chain, words):
    assert words in capped("in.png", "-f", chain, status=2)


@pytest.mark.parametrize("side, words", [(HUGE, "past the limit"), (60_000, "out of memory")])
def test_a_result_that_is_too_large(capped, side, words):
    assert words in capped("in.png", "-f", f"resize({side}, {side})")


def test_a_chain_that_is_too_long(capped):
    spaces = ["-f", "flip" + " " * 100_000]
    assert "bytes" in capped("in.png", *spaces * 11, status=2)


@pytest.mark.parametrize(
    "name, arguments",
    [
        ("big.cube", ["-f", 'lut("big.cube")']),
        ("big.c", ["--load", "big.c"]),
        ("big.cu", ["--load", "big.cu"]),
        ("big.ptx", ["--load", "big.ptx"]),
    ],
)
def test_a_file_that_is_too_large(capped, name, arguments):
    Path(name).touch()
    os.truncate(name, 3 << 30)
    assert f"{name}: larger than the limit" in capped("in.png", *arguments)


def test_a_file_that_never_ends(capped):
    os.symlink("/dev/zero", "endless.c")
    assert "larger than the limit" in capped("in.png", "--load", "endless.c")


def test_a_source_that_includes_too_much(capped):
    Path("big.h").touch()
    os.truncate("big.h", 3 << 30)
    Path("a.cu").write_text('#include "big.h"\n__global__ void nothing() {}\n')
    assert "limit" in capped("in.png", "--load", "a.cu")


@pytest.mark.parametrize(
    "size, words",
    [("LUT_3D_SIZE 100000", "256"), ("LUT_3D_SIZE 256", "16777216"), ("LUT_1D_SIZE 2000000000", "65536")],
)
def test_a_small_table_that_claims_to_be_huge(capped, size, words):
    Path("a.cube").write_text(f"{size}\n0 0 0\n1 1 1\n")
    assert words in capped("in.png", "-f", 'lut("a.cube")')
