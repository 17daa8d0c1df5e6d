"""Making and reading test files with other programs: Pillow, OpenCV, ffmpeg and ffprobe."""

import json
import subprocess
from pathlib import Path

import cv2
import numpy as np

OPENCV_TO_RGB = {3: [2, 1, 0], 4: [2, 1, 0, 3]}


def picture(width=64, height=48, channels=3, dtype=np.uint8, seed=1):
    """Smooth and unlike in every channel and corner, with a little noise."""
    y, x = np.mgrid[:height, :width]
    planes = [0.5 + 0.4 * np.sin(x / (7 + 3 * c) + y / (11 - 2 * c) + c + seed) for c in range(channels)]
    values = np.stack(planes, axis=2) + np.random.default_rng(seed).uniform(
        -0.01, 0.01, (height, width, channels)
    )
    if np.issubdtype(dtype, np.integer):
        values = np.round(values * np.iinfo(dtype).max)
    return values.astype(dtype).squeeze(axis=2) if channels == 1 else values.astype(dtype)


def swap_red_and_blue(pixels):
    return pixels[..., OPENCV_TO_RGB[pixels.shape[2]]] if pixels.ndim == 3 else pixels


def load(path):
    """As stored, at full depth, in RGB order."""
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    assert pixels is not None, path
    return swap_red_and_blue(pixels)


def save(path, pixels):
    encoded = cv2.imencode(Path(path).suffix.lower(), swap_red_and_blue(pixels))[1]
    Path(path).write_bytes(encoded.tobytes())
    return pixels


def largest_difference(a, b):
    assert np.shape(a) == np.shape(b)
    return np.abs(np.asarray(a, np.float64) - np.asarray(b, np.float64)).max()


def psnr(a, b, white=255):
    assert np.shape(a) == np.shape(b)
    error = np.mean((np.asarray(a, np.float64) - np.asarray(b, np.float64)) ** 2)
    return 10 * np.log10(white**2 / max(error, 1e-12))


def ffmpeg(*arguments):
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def make_clip(path, *options, size="96x64", seconds=1, rate=10, audio=False, pixels="yuv420p"):
    sound = ["-f", "lavfi", "-i", f"sine=440:d={seconds}"] if audio else []
    video = f"testsrc2=s={size}:r={rate}:d={seconds},format={pixels}"
    ffmpeg("-f", "lavfi", "-i", video, *sound, *options, path)


def probe(path, *options):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_format", "-show_chapters"]
    return json.loads(subprocess.run([*command, *options, path], check=True, stdout=subprocess.PIPE).stdout)


def stream(path, kind="video"):
    return next(entry for entry in probe(path)["streams"] if entry["codec_type"] == kind)


def frame_times(path):
    frames = probe(path, "-select_streams", "v:0", "-show_entries", "frame=pts_time")["frames"]
    return [float(frame["pts_time"]) for frame in frames]


def frames(path, pixels, *options):
    """Every frame, upright, as one flat array of samples."""
    raw = ffmpeg(
        "-i",
        path,
        *options,
        "-map",
        "0:v:0",
        "-fps_mode",
        "passthrough",
        "-f",
        "rawvideo",
        "-pix_fmt",
        pixels,
        "-",
    )
    wide = pixels.endswith(("10le", "12le", "16le", "48le", "64le"))
    floats = np.float32 if "f32" in pixels else np.float16 if "f16" in pixels else None
    return np.frombuffer(raw, floats or (np.uint16 if wide else np.uint8))


def packets(path, selector):
    """The bytes of the packets of one stream."""
    return ffmpeg("-i", path, "-map", f"0:{selector}", "-c", "copy", "-f", "data", "-")


def tags(path):
    """Metadata, as exiftool reads it."""
    command = ["exiftool", "-json", "-n", "-G", "-a", str(path)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)[0]


def folder_contents(folder="."):
    return sorted(entry.name for entry in Path(folder).iterdir())
