"""The player, on a virtual X display: what it shows, when, and how it answers keys and saved files."""

import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from conftest import PATIENCE, SCREEN
from files import ffmpeg, largest_difference, load, picture, save
from PIL import ImageGrab

WIDTH, HEIGHT = SCREEN
LEVELS_A_FRAME = 2

pytestmark = pytest.mark.plain  # the OpenGL driver leaks


class Player:
    def __init__(self, process, display):
        self.process, self.display = process, display

    def screen(self):
        return np.asarray(ImageGrab.grab(xdisplay=self.display).convert("RGB"))

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline and self.process.poll() is None
            time.sleep(0.03)

    def wait_for(self, expected, where=np.s_[:]):
        self.wait_until(lambda: largest_difference(self.screen()[where], expected[where]) <= 1)

    def frame(self):
        """In a clip from counting_clip(); -1 before the first."""
        return int(self.screen()[60, 80, 0]) // LEVELS_A_FRAME - 1

    def xdotool(self, *arguments):
        subprocess.run(["xdotool", *arguments], env=os.environ | {"DISPLAY": self.display}, check=True)

    def press_for_frame(self, key, frame):
        self.xdotool("key", key)
        self.wait_until(lambda: self.frame() == frame)


@pytest.fixture
def play(pixfuse, display):
    @contextmanager
    def playing(*arguments):
        environment = os.environ | {"DISPLAY": display, "SDL_VIDEODRIVER": "x11"}
        with open("messages", "w") as messages:
            process = subprocess.Popen([pixfuse.path, "play", *arguments], env=environment, stderr=messages)
        try:
            yield Player(process, display)
        finally:
            process.kill()
            process.wait()

    return playing


def counting_clip(path, seconds):
    """Ten frames a second, each a flat gray that tells its number."""
    levels = (np.arange(10 * seconds, dtype=np.uint8) + 1) * LEVELS_A_FRAME
    np.repeat(levels, WIDTH * HEIGHT * 3).tofile("clip.rgb")
    ffmpeg(
        "-f",
        "rawvideo",
        "-pix_fmt",
        "rgb24",
        "-s",
        f"{WIDTH}x{HEIGHT}",
        "-r",
        "10",
        "-i",
        "clip.rgb",
        "-c:v",
        "ffv1",
        path,
    )


def test_the_result_and_the_wipe(play):
    image = save("in.png", picture(WIDTH, HEIGHT))
    with play("in.png", "-f", "invert") as player:
        player.wait_for(255 - image)
        player.xdotool("key", "w")
        player.wait_for(image, np.s_[:, :78])
        player.wait_for(255 - image, np.s_[:, 81:])
        player.xdotool("mousemove", "100", "50", "mousedown", "1", "mousemove", "130", "50", "mouseup", "1")
        player.wait_for(image, np.s_[:, :128])
        player.xdotool("key", "q")
        assert player.process.wait(timeout=PATIENCE) == 0


@pytest.mark.parametrize("chain", ["", "nlmeans(h=0.1, patch=3, search=3, frames=1)"])
def test_pause_step_and_seek(play, chain):
    counting_clip("in.mkv", 12)
    with play("in.mkv", "-f", chain, "--loop") as player:
        player.wait_until(lambda: player.frame() >= 0)
        player.xdotool("key", "space")
        for key, frame in [
            ("Home", 0),
            ("period", 1),
            ("period", 2),
            ("Right", 52),
            ("comma", 51),
            ("Left", 1),
        ]:
            player.press_for_frame(key, frame)
        player.xdotool("key", "Up")  # past the end
        player.press_for_frame("period", 2)
        player.xdotool("key", "--delay", "0", "period", "period", "period")  # faster than it draws
        player.wait_until(lambda: player.frame() == 5)
        player.xdotool("key", "space")
        player.wait_until(lambda: player.frame() > 7)


def test_no_frame_comes_early_and_the_end_closes_the_window(play):
    counting_clip("in.mkv", 2)
    began = time.monotonic()
    with play("in.mkv") as player:
        while player.process.poll() is None:
            assert player.frame() <= (time.monotonic() - began) * 10
            time.sleep(0.05)
        assert player.process.returncode == 0
    assert time.monotonic() - began >= 2


def test_hdr_is_tone_mapped(pixfuse, play):
    save("in.png", picture(WIDTH, HEIGHT))
    ffmpeg(
        "-i",
        "in.png",
        "-pix_fmt",
        "yuv420p10le",
        "-vf",
        "setparams=color_trc=smpte2084:color_primaries=bt2020",
        "-c:v",
        "ffv1",
        "in.mkv",
    )
    pixfuse("run", "in.mkv", "-o", "expected.png", "-f", "tonemap | format(rgb24)")
    with play("in.mkv", "--loop") as player:
        player.wait_for(load("expected.png"))


def test_a_saved_kernel_reloads_and_a_broken_one_leaves_the_old(play):
    def write_kernel(value):
        Path("next.cu").write_text(
            "__global__ void paint(unsigned char *dst, int width, int height) {\n"
            "    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;\n"
            f"    if (x < width && y < height) dst[y * width + x] = {value};\n"
            "}\n"
        )
        Path("next.cu").rename("paint.cu")

    save("in.png", picture(WIDTH, HEIGHT, channels=1))
    write_kernel(50)
    with play("in.png", "--load", "paint.cu", "-f", "paint(dst, width, height)") as player:
        player.wait_until(lambda: (player.screen() == 50).all())
        write_kernel("no_such_name")
        player.wait_until(lambda: "no_such_name" in Path("messages").read_text())
        assert (player.screen() == 50).all()
        write_kernel(200)
        player.wait_until(lambda: (player.screen() == 200).all())


def test_without_a_display(pixfuse):
    save("in.png", picture())
    environment = {
        name: value for name, value in os.environ.items() if "DISPLAY" not in name and "SDL" not in name
    }
    message = pixfuse(
        "play", "in.png", status=1, env=environment | {"SDL_VIDEODRIVER": "x11"}, timeout=PATIENCE
    ).stderr
    assert "cannot open a window" in message or "no player" in message
