"""The command: its help and reports, its refusals, file names, batches and interruptions."""

import json
import os
import pty
import resource
import signal
import socket
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from conftest import PATIENCE, ROOT, usable_parts
from files import folder_contents, frames, load, make_clip, picture, probe, psnr, save
from PIL import Image


@pytest.fixture
def image():
    return picture()


@pytest.fixture(autouse=True)
def input_file(pixfuse, image):
    save("in.png", image)


@pytest.mark.parametrize(
    "command", ["run", "play", "filters", "inspect", "explain", "bench", "compare", "devices"]
)
def test_help(pixfuse, command):
    assert command in pixfuse("--help").stdout
    assert pixfuse(command, "--help").stdout.startswith(f"usage: pixfuse {command}")


def test_reports(pixfuse):
    filters = {entry["name"]: entry for entry in pixfuse.json("filters")}
    method = next(option for option in filters["resize"]["options"] if option["name"] == "method")
    assert method["default"] == "lanczos" and "area" in method["choices"]
    assert "default 0.32" in pixfuse("filters", "knn").stdout
    assert (
        pixfuse.json("bench", "-f", "invert", "--input", "gray:64x64", "--seconds", "0.01")["median_us"] > 0
    )
    assert (
        len(pixfuse.json("explain", "-f", "invert", "-f", "threshold(9)", "--input", "in.png")["passes"]) == 1
    )
    assert "pass 1" in pixfuse("explain", "-f", "invert", "--input", "nv12:64x64", "--source").stdout


def test_compare(pixfuse, image):
    other = save("other.png", picture(seed=2))
    report = pixfuse.json("compare", "in.png", "other.png")
    assert report["psnr"] == pytest.approx(psnr(image, other), abs=0.01)
    assert report["largest"] == np.abs(image.astype(int) - other).max()
    save("deep.tif", image.astype(np.uint16) * 257)
    assert pixfuse.json("compare", "in.png", "deep.tif")["identical"]
    save("small.png", image[1:])
    assert "64x47" in pixfuse("compare", "in.png", "small.png", status=1).stderr
    make_clip("a.y4m")
    make_clip("b.mp4")
    report = pixfuse.json("compare", "a.y4m", "b.mp4")
    assert report["frames"] == 10
    assert report["psnr"] == pytest.approx(
        psnr(frames("a.y4m", "yuv420p"), frames("b.mp4", "yuv420p")), abs=0.01
    )


def test_verbose_tells_the_noise(pixfuse):
    noisy = np.random.default_rng(1).normal(128, 8, (256, 256))
    save("noisy.png", noisy.round().clip(0, 255).astype(np.uint8))
    message = pixfuse("run", "noisy.png", "-o", "null", "-f", "denoise", "-v").stderr
    assert float(message.split("sigma")[1]) == pytest.approx(8, rel=0.2)


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("", "command"),
        ("runn", "did you mean 'run'"),
        ("run in.png", "output"),
        ("run -o out.png", "file is missing"),
        ("run in.png -o out.png --qualty 3", "did you mean 'quality'"),
        ("run in.png -o out.png --quality 101", "1 to 100"),
        ("run in.png -o out.png --start 1:75", "M:S"),
        ("run in.png -o out.png --start 1:2:3:4", "M:S"),
        ("run in.png -o out.png --start 1:", "M:S"),
        ("in.png -o out.png", "pixfuse run INPUT"),
        ("--device cpu run in.png -o out.png", "a command comes before"),
        ("denoise in.png out.png", "-f denoise"),
        ("run -i in.png -o out.png", "pixfuse run INPUT"),
        ("run in.png -o out.png denoise", "goes after -f"),
        ("run in.png -o out.png -f gaussian 2", "goes after -f"),
        ("run in.png -o out.mp4 --crf 20", "--encode"),
        ("run in.png -o .", "end its name with /"),
        ("filters blur", "lists them"),
        ("run in.png -o out.png -f", "needs a value"),
        ("run in.png -o out.png -f gausian(1)", "did you mean 'gaussian'"),
        ("run in.png -o out.png -f gaussian(-1)", "sigma"),
        ("run in.png -o out.png -f blend(in1)", "in1"),
        ("run in.png -o out.png --device gpu0", "gpu0"),
        ("run in.png -o out.png --shard 3/2", "I/N"),
        ("run in.png -o out.png --encode nonsense=1", "nonsense"),
        ("run in.png -o out.png --codec h264", "video"),
        ("run in.png -o out.xyz", "extension"),
        ("run in.png -o out.m3u8", "extension"),
        ("run in.png -o out.mp4 --codec nonsense", "nonsense"),
        ("run in.png -o out.webm --codec h264", "cannot hold"),
        ("run in.png -o out.mp4 --encode nonsense=1", "nonsense"),
        ("run in.png -o out.mp4 --encode crf=low", "crf"),
        ("run in.png -o out.mp4 --encode crf", "KEY=VALUE"),
        ("filters gausian", "did you mean 'gaussian'"),
        ("bench -f invert --input nv12", "FORMAT:WIDTHxHEIGHT"),
        ("bench -f invert --input nv21x:8x8", "nv21x"),
        ("devices --strip", "no option"),
    ],
)
def test_wrong_usage(pixfuse, arguments, words):
    done = pixfuse(*arguments.split(), status=2)
    assert words in done.stderr and not done.stdout
    assert folder_contents() == ["in.png"]


def test_times_in_minutes_and_hours(pixfuse):
    make_clip("in.mkv", "-c:v", "ffv1", size="16x16", rate=1, seconds=70)
    assert pixfuse.json("run", "in.mkv", "-o", "null", "--start", "1:02")["frames"] == 8
    assert pixfuse.json("run", "in.mkv", "-o", "null", "--duration", "00:01:04.5")["frames"] == 65


def test_options_that_do_nothing_are_named(pixfuse):
    make_clip("in.mp4")
    assert "--rate" in pixfuse("run", "in.mp4", "-o", "null", "--rate", "30").stderr
    assert not pixfuse("run", "in.png", "-o", "null", "--rate", "30").stderr
    assert "not used" in pixfuse("run", "in.png", "-o", "null", "--with", "in.png").stderr


def assert_refused(pixfuse, name, words, *options, output="out.png", **process):
    """The run fails, names the file and the cause, and changes nothing."""
    Path(output).write_bytes(b"precious")
    before = folder_contents()
    message = pixfuse("run", name, "-o", output, "-y", *options, status=1, **process).stderr
    assert words in message and len(message.splitlines()) == 1
    assert name in message or output in message or options
    assert Path(output).read_bytes() == b"precious" and folder_contents() == before


def test_inputs_that_are_no_pictures(pixfuse):
    Path("empty.png").touch()
    Path("text.png").write_text("Not a picture at all.\n" * 50)
    Path("short.pgm").write_text("P2 2 2 255 1 2 3")
    Path("folder").mkdir()
    make_clip("sound.wav", audio=True)
    for name, words in [
        ("missing.png", "No such file"),
        ("f%04d.png", "{frame}"),
        ("*.jpg", "the shell"),
        ("empty.png", "empty"),
        ("text.png", "not an image"),
        ("short.pgm", "cut off"),
        ("folder", "folder"),
        ("sound.wav", "no picture"),
    ]:
        assert_refused(pixfuse, name, words)


@pytest.mark.parametrize("extension", ["png", "jpg", "tif", "webp", "gif", "bmp", "ppm", "jp2"])
def test_half_an_image(pixfuse, extension):
    name = f"half.{extension}"
    if extension == "gif":  # which not every libvips writes
        Image.fromarray(picture(400, 300)).save(name)
    else:
        pixfuse("run", "in.png", "-o", name, "-f", "resize(400, 300) | noise(9)")
    os.truncate(name, Path(name).stat().st_size // 2)
    assert_refused(pixfuse, name, "cut off")


def test_a_jpeg_that_ends_early(pixfuse):
    save("half.jpg", picture(400, 300))
    contents = Path("half.jpg").read_bytes()
    Path("half.jpg").write_bytes(contents[: len(contents) // 2] + b"\xff\xd9")
    assert_refused(pixfuse, "half.jpg", "cut off")


@pytest.mark.parametrize("threads", [1, 4])
def test_each_jpeg_of_a_batch_is_judged_by_its_own_faults(pixfuse, threads):
    save("whole.jpg", picture(400, 300))
    contents = Path("whole.jpg").read_bytes()
    for i in range(12):
        Path(f"{i}-quirky.jpg").write_bytes(contents.replace(b"\xff\xc0", b"\0\0\xff\xc0", 1))
        Path(f"{i}-short.jpg").write_bytes(contents[: len(contents) // 2] + b"\xff\xd9")
    names = Path().glob("*-*.jpg")
    lines = pixfuse("run", *names, "-o", "null", "--threads", threads, "--json", status=1).stdout.splitlines()
    assert len(lines) == 24
    for report in map(json.loads, lines):
        assert "premature end" in report["error"] if "short" in report["input"] else not report["error"]


@pytest.mark.parametrize(
    "name, options",
    [
        ("a.mp4", []),
        ("a.mp4", ["-movflags", "faststart"]),
        ("a.mkv", []),
        ("a.avi", []),
        ("a.y4m", []),
        ("a.h264", []),
    ],
)
def test_half_a_clip(pixfuse, name, options):
    make_clip(name, *options, size="320x240", seconds=2)
    os.truncate(name, Path(name).stat().st_size // 2 + 99)
    assert_refused(pixfuse, name, "cut off", output="out.mp4")
    piped = pixfuse("run", "-", "-o", "null", input=Path(name).read_bytes(), text=False, status=1)
    assert b"cut off" in piped.stderr
    if options or name != "a.mp4":
        assert "cut off" in pixfuse("run", name, "-o", "part.y4m", "--salvage").stderr
        assert 3 < len(frames("part.y4m", "gray")) / (320 * 240) < 15


def test_decoding_threads_hide_no_damage(pixfuse):
    make_clip("whole.h264", size="320x240", seconds=2)
    packets = probe("whole.h264", "-show_packets")["packets"]
    for packet in packets[4:16]:
        Path("in.h264").write_bytes(
            Path("whole.h264").read_bytes()[: int(packet["pos"]) + int(packet["size"]) // 2]
        )
        alone, threaded = (
            pixfuse("run", "in.h264", "-o", "null", "--threads", n, status=None) for n in (1, 4)
        )
        assert threaded.returncode == alone.returncode


def test_a_named_device_never_falls_back(pixfuse):
    if "cuda:0" in usable_parts():
        pytest.skip("there is a GPU here")
    for name in ("cuda", "cuda:all"):
        assert_refused(pixfuse, "in.png", "CUDA", "--device", name)


def test_a_size_that_the_output_cannot_hold(pixfuse):
    save("wide.png", np.zeros((1, 20000), np.uint8))
    assert_refused(pixfuse, "wide.png", "16383", output="out.webp")


def png_that_claims(side):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">2I5B", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(99))) + chunk(b"IEND", b"")


@pytest.mark.plain
@pytest.mark.parametrize(
    "contents",
    [
        png_that_claims(100_000),
        png_that_claims(60_000),
        b"P6 100000 100000 255 abc",
        b"YUV4MPEG2 W100000 H100000 F25:1\nFRAME\nabc",
        b"BM" + struct.pack("<I2HI3i2H6I", 60, 0, 0, 54, 40, 100_000, 100_000, 1, 24, *[0] * 6) + bytes(6),
    ],
    ids=["png", "png-within-limits", "ppm", "y4m", "bmp"],
)
def test_a_tiny_file_that_claims_to_be_huge(pixfuse, contents, monkeypatch):
    # Each thread takes address space, for its stack and perhaps for a heap of its own.
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")
    monkeypatch.setenv("VIPS_CONCURRENCY", "2")
    options = ["--device", "cpu", "--threads", "2"]

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    Path("huge").write_bytes(contents)
    assert_refused(pixfuse, "huge", "0000", *options, preexec_fn=cap, timeout=PATIENCE)
    pixfuse("run", "in.png", "-o", "usual.jpg", *options, preexec_fn=cap)


def test_an_existing_output_needs_y(pixfuse, image):
    Path("out.png").write_bytes(b"precious")
    Path("out.png").chmod(0o600)
    assert "-y" in pixfuse("run", "in.png", "-o", "out.png", status=1).stderr
    assert Path("out.png").read_bytes() == b"precious"
    Path("link.png").symlink_to("out.png")
    pixfuse("run", "in.png", "-o", "link.png", "-y")
    assert np.array_equal(load("out.png"), image)
    assert Path("link.png").is_symlink() and Path("out.png").stat().st_mode & 0o777 == 0o600
    assert "folder" in pixfuse("run", "in.png", "-o", "nowhere/out.png", status=1).stderr


def test_writing_onto_the_input(pixfuse, image):
    pixfuse("run", "in.png", "-o", "in.png", "-y", "-f", "invert")
    assert np.array_equal(load("in.png"), 255 - image)
    make_clip("in.y4m")
    expected = frames("in.y4m", "yuv420p", "-vf", "vflip")
    pixfuse("run", "in.y4m", "-o", "in.y4m", "-y", "-f", "flip(vertical)")
    assert np.array_equal(frames("in.y4m", "yuv420p"), expected)


@pytest.mark.parametrize(
    "stem", ["a%03d", "100%", "pipe:0", "concat:a|b", "a[Q=1]", "a b ", "-dash", "Grüße 写真", "*", "{frame}"]
)
def test_names_are_text(pixfuse, image, stem):
    make_clip("in.y4m", seconds=0.2)
    expected = frames("in.y4m", "yuv420p")
    Path("in.png").rename(f"{stem}.PNG")
    Path("in.y4m").rename(f"{stem}.Y4M")
    pixfuse("run", "-o", "{name}.BMP", "--", f"{stem}.PNG")
    pixfuse("run", "-o", "{name}.Tif", "--", f"{stem}.BMP")
    pixfuse("run", "-o", "{name}.MKV", "--", f"{stem}.Y4M")
    assert folder_contents() == [f"{stem}.{extension}" for extension in ("BMP", "MKV", "PNG", "Tif", "Y4M")]
    assert np.array_equal(load(f"{stem}.Tif"), image)
    assert np.array_equal(frames(Path(f"{stem}.MKV").rename("plain.mkv"), "yuv420p"), expected)


def test_nothing_is_opened_on_the_network(pixfuse):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts"
        Path("list.m3u8").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"
        )
        Path("list.mp4").write_text(f"ffconcat version 1.0\nfile {address}\n")
        assert_refused(pixfuse, "list.m3u8", "playlist", timeout=PATIENCE)
        assert_refused(pixfuse, "list.mp4", "playlist", timeout=PATIENCE)
        assert_refused(pixfuse, address, "No such file", timeout=PATIENCE)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("output", ["out.png", "out.mp4", "out.y4m"])
def test_a_full_disk_leaves_nothing(pixfuse, output):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    assert_refused(
        pixfuse, "in.png", "too large", "-f", "noise(30)", "--device", "cpu", output=output, preexec_fn=limit
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interruption_leaves_nothing(pixfuse, number):
    make_clip("in.y4m", size="320x240", seconds=8)
    command = [pixfuse.path, "run", "-", "-o", "out.mp4"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        process.stdin.write(Path("in.y4m").read_bytes())  # returns once most of it has been read
        process.stdin.flush()
        process.send_signal(number)
        assert process.wait(timeout=PATIENCE) == -number
    assert folder_contents() == ["in.png", "in.y4m"]


def test_a_terminal_shows_progress(pixfuse):
    make_clip("in.mp4")
    controller, terminal = pty.openpty()
    subprocess.run([pixfuse.path, "run", "in.mp4", "-o", "null"], stderr=terminal, check=True)
    shown = os.read(controller, 4096).decode()
    os.close(controller)
    os.close(terminal)
    assert "10%" in shown and "frames/s" in shown and "left" in shown
    assert not pixfuse("run", "in.mp4", "-o", "null").stderr


def make_photos(count):
    Path("photos").mkdir()
    return {
        f"photos/p{seed}.png": save(f"photos/p{seed}.png", picture(30 + seed, 20, seed=seed))
        for seed in range(count)
    }


def test_a_batch_goes_on_past_a_bad_file_and_resumes(pixfuse):
    photos = make_photos(6)
    Path("photos/p3.png").write_bytes(b"\x89PNG")
    arguments = ["run", *photos, "-o", "small/{name}.tif", "-f", "invert", "--threads", "3"]
    assert "1 of 6 files failed:\n  photos/p3.png" in pixfuse(*arguments, status=1).stderr
    assert len(folder_contents("small")) == 5
    save("photos/p3.png", photos["photos/p3.png"])
    lines = pixfuse(*arguments, "--skip-existing", "--json").stdout.splitlines()
    assert sorted(json.loads(line)["status"] for line in lines) == ["done"] + ["skipped"] * 5
    for name, pixels in photos.items():
        assert np.array_equal(load(f"small/{Path(name).stem}.tif"), 255 - pixels)


def test_a_batch_gives_each_file_what_a_single_run_does(pixfuse):
    photos = make_photos(3)
    pixfuse("run", *photos, "-o", "all/", "-f", "noise(9)", "--threads", "1")
    pixfuse("run", "photos/p2.png", "-o", "one.png", "-f", "noise(9)")
    assert np.array_equal(load("all/p2.png"), load("one.png"))


@pytest.mark.parametrize(
    "inputs, output",
    [
        ("in.png photos/p0.png", "out.png"),
        ("in.png in.tif", "new/{name}.jpg"),
        ("in.png ./in.png", "{dir}/x/../{name}.jpg"),
        ("in.png in.png.png", "{name}.{ext}.png"),
    ],
)
def test_a_batch_refuses_colliding_names_before_it_starts(pixfuse, image, inputs, output):
    make_photos(1)
    save("in.tif", image)
    save("in.png.png", image)
    before = folder_contents()
    assert "in.png" in pixfuse("run", *inputs.split(), "-o", output, "-y", status=2).stderr
    assert folder_contents() == before


@pytest.mark.parametrize("first", [0, 1])
def test_shards_cover_every_file_once(pixfuse, first):
    names = list(make_photos(7))
    for shard in range(first, first + 3):
        names.reverse()
        pixfuse("run", *names, "-o", "out/", "--shard", f"{shard}/3")  # fails if an output exists
    assert folder_contents("out") == folder_contents("photos")


@pytest.mark.plain
def test_the_demo(pixfuse):
    subprocess.run([ROOT / "tools/demo", pixfuse.path], check=True, stdout=subprocess.DEVNULL)
    original, noisy, clean, both = (
        load(f"demo-{name}.png") for name in ("original", "noisy", "clean", "before-after")
    )
    assert psnr(clean, original) > psnr(noisy, original) + 8
    assert np.array_equal(both[:, :400], noisy[:, :400]) and np.array_equal(both[:, -400:], clean[:, -400:])
