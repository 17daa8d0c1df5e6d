"""What a file says of its size, turn and times holds on each device. The files are made here."""

from pathlib import Path

import numpy as np
import pytest
from conftest import usable_parts
from files import ffmpeg, folder_contents, frame_times, frames, load, make_clip, picture, save, stream
from PIL import Image, ImageOps


@pytest.fixture
def run(pixfuse, device):
    return lambda *arguments, **options: pixfuse("run", *arguments, "--device", device, **options)


def test_1080_rows_are_not_1088(run):
    make_clip("in.mp4", "-preset", "ultrafast", size="1920x1080", seconds=0.1)
    run("in.mp4", "-o", "out.y4m")
    assert stream("out.y4m")["height"] == 1080
    assert np.array_equal(frames("out.y4m", "yuv420p"), frames("in.mp4", "yuv420p"))


def test_a_turned_clip_is_upright_once(run):
    make_clip("plain.mp4", seconds=0.2)
    contents = Path("plain.mp4").read_bytes()
    one, at = 1 << 16, contents.index(b"tkhd") + 44
    quarter_turn = np.array([0, one, 0, -one, 0, 0, 0, 0, 1 << 30], ">i4").tobytes()
    Path("in.mp4").write_bytes(contents[:at] + quarter_turn + contents[at + len(quarter_turn) :])
    run("in.mp4", "-o", "out.mp4", "--quality", 100)
    upright = np.rot90(frames("plain.mp4", "gray").reshape(2, 64, 96), -1, axes=(1, 2))
    assert np.array_equal(frames("out.mp4", "gray").reshape(2, 96, 64), upright)


@pytest.mark.skipif("libvips" not in usable_parts(), reason="only libvips reads a still's metadata")
def test_a_turned_photograph_is_upright_once(run):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(picture()).save("in.png", exif=exif)
    run("in.png", "-o", "out.png")
    with Image.open("out.png") as result:
        assert np.array_equal(ImageOps.exif_transpose(result), np.rot90(picture(), -1))
    assert load("out.png").shape == (64, 48, 3)


def test_uneven_times_are_kept(run):
    make_clip("in.mkv", "-vf", "setpts=N*N", "-fps_mode", "passthrough")
    run("in.mkv", "-o", "out.mkv")
    assert frame_times("out.mkv") == frame_times("in.mkv") == pytest.approx(np.arange(10) ** 2 / 10)


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("perturb", ["1", "200"])
def test_a_very_short_hevc_clip_keeps_its_times(pixfuse, monkeypatch, count, perturb):
    make_clip("in.mkv", seconds=count / 10)
    monkeypatch.setenv("MALLOC_PERTURB_", perturb)
    pixfuse("run", "in.mkv", "-o", "out.mp4", "--codec", "libx265")
    assert frame_times("out.mp4") == pytest.approx(np.arange(count) / 10)


def test_a_change_of_size_leaves_no_stale_pixels(run):
    parts = [("96x64", "white"), ("48x32", "black"), ("128x80", "white")]
    with Path("in.h264").open("wb") as clip:
        for size, color in parts:
            clip.write(ffmpeg("-f", "lavfi", "-i", f"color={color}:s={size}:r=10:d=0.3", "-f", "h264", "-"))
    run("in.h264", "-o", "out.y4m")
    luma = frames("out.y4m", "yuv420p").reshape(9, -1)[:, : 96 * 64]
    assert [np.unique(frame).tolist() for frame in luma] == [[235]] * 3 + [[16]] * 3 + [[235]] * 3


@pytest.mark.plain
def test_denoise_leaves_a_flat_clip_flat(run):
    ffmpeg("-f", "lavfi", "-i", "color=0xC08040:s=38x22:r=10:d=0.4", "in.y4m")
    run("in.y4m", "-o", "out.y4m", "-f", "denoise(sigma=30)")
    assert np.array_equal(frames("out.y4m", "yuv420p"), frames("in.y4m", "yuv420p"))


@pytest.mark.parametrize("name", ["in.png", "in.jpg", "in.mp4"])
def test_half_a_file_leaves_no_output(run, name):
    if name == "in.mp4":
        make_clip(name, "-movflags", "faststart")
    else:
        save(name, picture(400, 300))
    contents = Path(name).read_bytes()
    Path(name).write_bytes(contents[: len(contents) // 2])
    assert name in run(name, "-o", "out" + name[2:], status=1).stderr
    assert folder_contents() == [name]
