"""The GStreamer element in real pipelines, against the command."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND, PATIENCE, ROOT, usable_parts
from package import examples

PLUGINS = COMMAND.parent / "gst"
pytestmark = [
    pytest.mark.plain,
    pytest.mark.skipif(
        not (PLUGINS / "libgstpixfuse.so").exists() or not shutil.which("gst-launch-1.0"),
        reason="no GStreamer element, or no gst-launch-1.0",
    ),
]
ENVIRONMENT = {
    **os.environ,
    "GST_PLUGIN_PATH": str(PLUGINS),
    "GST_REGISTRY": str(PLUGINS / "registry.bin"),
    "GST_DEBUG": "pixfuse:4",
    "GST_DEBUG_NO_COLOR": "1",
    "G_DEBUG": "fatal-criticals",
}
SOURCE = (
    "videotestsrc num-buffers=6 horizontal-speed=3 ! "
    "video/x-raw,format=I420,width=96,height=64,chroma-site=mpeg2,colorimetry=bt601"
)
CUDA = "video/x-raw(memory:CUDAMemory)"
needs_gpu = pytest.mark.skipif("cuda:0" not in usable_parts(), reason="no GPU here")


def shell(command):
    done = subprocess.run(
        ["bash", "-ec", command], env=ENVIRONMENT, capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def frames(pipeline):
    shell(f"gst-launch-1.0 {pipeline} ! identity ! video/x-raw ! filesink location=frames.raw")
    return np.fromfile("frames.raw", np.uint8)


def transfers(log):
    return [
        int(count)
        for count in re.search(r"uploads=\(guint64\)(\d+), downloads=\(guint64\)(\d+)", log).groups()
    ]


@pytest.mark.parametrize(
    "chain",
    [
        "denoise | unsharp",
        "nlmeans(h=20, search=5, frames=2) | noise(4)",
        "resize(48, 40) | adjust(saturation=1.3) | format(yuv444p)",
    ],
)
def test_the_output_equals_the_commands(pixfuse, chain):
    if "ffmpeg" not in usable_parts():
        pytest.skip("the command reads Y4M through FFmpeg")
    raw = frames(SOURCE).reshape(6, -1)
    Path("in.y4m").write_bytes(
        b"YUV4MPEG2 W96 H64 F30:1 C420mpeg2\n" + b"".join(b"FRAME\n" + frame.tobytes() for frame in raw)
    )
    pixfuse("run", "in.y4m", "-o", "out.y4m", "-f", chain, "--device", "cpu")
    expected = b"".join(Path("out.y4m").read_bytes().split(b"FRAME\n")[1:])
    assert frames(f"{SOURCE} ! pixfuse device=cpu chain='{chain}'").tobytes() == expected


def test_ten_elements_in_one_process(pixfuse, device):
    stages = [f"pixfuse device={device} chain='adjust@a' a::brightness={i} ! queue" for i in range(10)]
    gray = "videotestsrc num-buffers=30 pattern=black ! video/x-raw,format=RGB,width=64,height=48"
    assert frames(" ! ".join([gray, *stages])).tolist() == [45] * (30 * 64 * 48 * 3)


@pytest.mark.parametrize(
    "format",
    [
        "YV12",
        "NV12",
        "YUY2",
        "UYVY",
        "Y42B",
        "BGRx",
        "BGR",
        "GBR",
        "BGRP",
        "P010_10LE",
        "I420_10LE",
        "Y444_12LE",
        "RGBA64_LE",
    ],
)
def test_formats_mean_what_they_do_to_videoconvert(pixfuse, format):
    source = (
        "videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xffc86432 ! "
        f"video/x-raw,format={format},width=34,height=17"
    )
    rgba = "video/x-raw,format=RGBA"
    ours = frames(f"{source} ! pixfuse device=cpu ! {rgba}")
    back = frames(
        f"{source} ! videoconvert ! {rgba} ! pixfuse device=cpu ! "
        f"video/x-raw,format={format} ! videoconvert ! {rgba}"
    )
    assert np.abs(ours.reshape(17, 34, 4).astype(int) - (200, 100, 50, 255)).max() <= 3
    assert (
        np.abs(back.reshape(17, 34, 4).astype(int) - (200, 100, 50, 255)).max() <= 8
    )  # videoconvert rounds coarsely


def test_downstream_chooses_the_size_if_the_chain_keeps_it(pixfuse):
    assert (
        frames(
            "videotestsrc num-buffers=1 ! pixfuse device=cpu chain=invert ! "
            "video/x-raw,format=GRAY8,width=20,height=10"
        ).size
        == 200
    )


def test_a_kernel_with_a_variable_and_a_late_child(pixfuse, device):
    Path("add.cu").write_text(
        "__constant__ int step; __global__ void add(unsigned char *p) { p[threadIdx.x] += step * TIMES; }"
    )
    element = (
        f"pixfuse device={device} chain='add(img, grid=(1, 1), block=(12, "
        "1)) | adjust@a' load=add.cu set=step=3 define=TIMES=2 a::brightness=1"
    )
    assert (
        frames(
            f"videotestsrc num-buffers=1 pattern=black ! video/x-raw,format=RGB,width=4,height=1 ! {element}"
        ).tolist()
        == [7] * 12
    )


@pytest.mark.parametrize(
    ("properties", "words"),
    [
        ("chain=gausian", "did you mean 'gaussian'"),
        ("load=absent.cu", "absent.cu"),
        ("device=cuda:99", "cuda:99|driver"),
        ("chain='crop(0, 0, 500, 500)'", "crop"),
        ("chain='blend(in1)'", "in1"),
    ],
)
def test_errors_reach_the_bus(properties, words):
    command = [
        "timeout",
        str(PATIENCE),
        "gst-launch-1.0",
        *shlex.split(f"{SOURCE} ! pixfuse {properties} ! fakesink"),
    ]
    with subprocess.Popen(
        command, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as launched:
        first = next((line for line in launched.stderr if line.startswith("ERROR")), "")
        launched.terminate()  # gst-launch 1.22 stays in its loop if the error came before that began
    assert re.search(f"from element .*pixfuse0: .*({words})", first)


def test_the_examples_in_the_docs(pixfuse):
    shutil.copy(ROOT / "examples" / "flip.cu", ".")
    assert shell(examples("gstreamer.md", "sh")[0]).count("Got EOS") == 2


@needs_gpu
def test_nvdec_into_the_element_with_no_host_copy(pixfuse, data):
    shutil.copy(data / "video" / "test_res_change.h264", "clip.h264")
    log = shell(examples("gstreamer.md", "sh")[1])
    assert transfers(log) == [0, 0] and "cuda:0" in log

    decoder = "filesrc location=clip.h264 ! h264parse ! nvh264dec"
    chain = "chain='nlmeans(search=5, frames=1) | resize(160, 120)'"
    on_gpu = frames(f"{decoder} ! '{CUDA}' ! pixfuse {chain} ! '{CUDA}' ! cudadownload")
    on_cpu = frames(f"{decoder} ! video/x-raw ! pixfuse device=cpu {chain}")
    # GStreamer's decoders may lose a few of the 96 frames where the size changes.
    decoded = shell(f"gst-launch-1.0 -v {decoder} ! video/x-raw ! fakesink silent=false").count("chain   ")
    assert decoded > 49 and on_gpu.size == on_cpu.size == decoded * 160 * 120 * 3 // 2
    assert np.abs(on_gpu.astype(int) - on_cpu).max() <= 1


@needs_gpu
@pytest.mark.parametrize("format", ["I420", "NV12", "RGBA", "Y444"])
def test_either_pad_may_have_either_memory(pixfuse, format):
    source = SOURCE.replace("I420", format).replace(",chroma-site=mpeg2,colorimetry=bt601", "")
    expected = frames(f"{source} ! pixfuse device=cpu chain=flip")
    for pipeline in (
        f"cudaupload ! '{CUDA}' ! pixfuse chain=flip",
        f"pixfuse chain=flip ! '{CUDA}' ! cudadownload",
        f"pixfuse ! '{CUDA}' ! pixfuse chain=flip",
    ):
        np.testing.assert_array_equal(frames(f"{source} ! {pipeline}"), expected)
