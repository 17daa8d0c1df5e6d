"""Filters against Pillow, OpenCV, SciPy, zimg and FFmpeg, each to a stated tolerance."""

import shutil
import subprocess

import numpy as np
import pytest
from conftest import ROOT
from library import context
from pictures import Memory, from_array, textured

cv2 = pytest.importorskip("cv2")
Image = pytest.importorskip("PIL.Image")
ndimage = pytest.importorskip("scipy.ndimage")
pytestmark = pytest.mark.plain

PHOTO = textured("rgb24", 150, 94).array().astype(np.uint8)
FLOATS = textured("grayf32", 150, 94).array().astype(np.float32)


def ours(chain, array):
    """On the CPU: the sweep holds the other devices to the same references."""
    name = "rgb24" if array.ndim == 3 else "gray" if array.dtype == np.uint8 else "grayf32"
    return context("cpu").run(chain, from_array(name, array)).array()


@pytest.mark.parametrize("size", [(75, 47), (41, 30), (333, 200), (20, 300)])
@pytest.mark.parametrize("method", ["bilinear", "bicubic", "lanczos"])
def test_resize_as_pillow(method, size):
    theirs = Image.fromarray(FLOATS).resize(size, Image.Resampling[method.upper()])
    assert abs(ours(f"resize({size[0]}, {size[1]}, {method})", FLOATS) - theirs).max() < 1e-5


def square(radius):
    return np.ones((2 * radius + 1,) * 2, np.uint8)


def turned(array, degrees):
    centre = ((array.shape[1] - 1) / 2, (array.shape[0] - 1) / 2)
    matrix = cv2.getRotationMatrix2D(centre, -degrees, 1)
    return cv2.warpAffine(array, matrix, array.shape[1::-1], borderMode=cv2.BORDER_REFLECT_101)


TILT = np.array([[1.1, 0.1, 0.3], [0.05, 0.9, 1.2], [0.002, 0.001, 1]])
KERNEL = np.array([[0, -1, 0], [-2, 7, -1], [0, 0, -1]]) / 2

# The chain, its input, the peer, and the largest difference. OpenCV rounds positions to 1/32 of a pixel.
PEERS = [
    ("resize(41, 30, area)", FLOATS, lambda a: cv2.resize(a, (41, 30), interpolation=cv2.INTER_AREA), 1e-5),
    ("resize(333, 200, bilinear)", FLOATS, lambda a: cv2.resize(a, (333, 200)), 1e-5),
    (
        "resize(450, 40, nearest)",
        PHOTO,
        lambda a: np.array(Image.fromarray(a).resize((450, 40), Image.Resampling.NEAREST)),
        0,
    ),
    ("format(gray)", PHOTO, lambda a: cv2.cvtColor(a, cv2.COLOR_RGB2GRAY), 1),
    (
        "format(yuv444p, bt601, full)",
        PHOTO,
        lambda a: cv2.cvtColor(a, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]],
        1,
    ),
    ("gaussian(2)", PHOTO, lambda a: cv2.GaussianBlur(a, (13, 13), 2), 1),
    ("gaussian(5)", FLOATS, lambda a: ndimage.gaussian_filter(a, 5, mode="mirror", radius=15), 1e-5),
    ("box(7)", PHOTO, lambda a: cv2.blur(a, (15, 15)), 1),
    ("box(500)", FLOATS, lambda a: ndimage.uniform_filter(a, 1001, mode="mirror"), 1e-5),
    ("median(1)", PHOTO, lambda a: ndimage.median_filter(a, (3, 3, 1), mode="mirror"), 0),
    ("median(4)", FLOATS, lambda a: ndimage.median_filter(a, 9, mode="mirror"), 0),
    ("erode(2)", PHOTO, lambda a: cv2.erode(a, square(2)), 0),
    ("dilate(40)", FLOATS, lambda a: ndimage.maximum_filter(a, 81, mode="mirror"), 0),
    ("sobel", FLOATS, lambda a: np.hypot(cv2.Sobel(a, -1, 1, 0), cv2.Sobel(a, -1, 0, 1)), 1e-5),
    (f"convolve({KERNEL.tolist()})", FLOATS, lambda a: cv2.filter2D(a, -1, KERNEL), 1e-5),
    ("threshold(100)", PHOTO, lambda a: cv2.threshold(a, 100, 255, cv2.THRESH_BINARY)[1], 0),
    ("equalize", PHOTO[..., 0].copy(), cv2.equalizeHist, 1),
    ("rotate(10)", FLOATS, lambda a: turned(a, 10), 0.02),
    (f"warp({TILT.tolist()}, color=0)", FLOATS, lambda a: cv2.warpPerspective(a, TILT, a.shape[::-1]), 0.03),
]


@pytest.mark.parametrize(("chain", "array", "peer", "tolerance"), PEERS, ids=[row[0][:24] for row in PEERS])
def test_as_opencv_and_scipy(chain, array, peer, tolerance):
    assert abs(ours(chain, array) - peer(array)).max() <= tolerance


@pytest.mark.parametrize("sigma", [8.1, 13, 40, 250])
def test_a_wide_gaussian_on_the_hardest_pictures(sigma):
    """It runs on a coarser grid, which edges and fine stripes show most: within a third of an 8-bit level."""
    x = np.arange(900)
    rows = [x > 450, x < 3, *(x % period < period / 2 for period in [2, 3, 5, 7, 12, 39, 40, 77])]
    for row in rows:
        picture = np.tile(row.astype(np.float32), (2, 1))
        theirs = ndimage.gaussian_filter1d(picture, sigma, mode="mirror", radius=int(np.ceil(3 * sigma)))
        assert abs(ours(f"gaussian({sigma})", picture) - theirs).max() < 1.3e-3


def through_ffmpeg(picture, graph, like):
    """Planar formats only."""
    listed = shutil.which("ffmpeg") and subprocess.check_output(
        ["ffmpeg", "-v", "error", "-filters"], text=True
    )
    if graph.partition("=")[0] not in (listed or ""):
        pytest.skip(f"no ffmpeg with {graph}")
    source, result = Memory(picture.format, *picture.size, "tight"), Memory(like.format, *like.size, "tight")
    source.write(picture.codes)
    names = [{"rgbpf32": "gbrpf32le"}.get(p.format, p.format) for p in (picture, like)]
    planes = [
        [m.planes[i] for i in ((1, 2, 0) if m.form.family == "rgb" else (0, 1, 2))] for m in (source, result)
    ]
    width, height = picture.size
    command = f"ffmpeg -v error -f rawvideo -pix_fmt {names[0]} -s {width}x{height} -i -".split()
    command += ["-filter_threads", "1", "-vf", f"{graph},format={names[1]}", "-f", "rawvideo", "-"]
    data = subprocess.check_output(command, input=b"".join(plane.tobytes() for plane in planes[0]), cwd=ROOT)
    for plane in planes[1]:
        plane[:] = np.frombuffer(data, plane.dtype, plane.size).reshape(plane.shape)
        data = data[plane.nbytes :]
    return result.read()


def from_zimg(matrix, range, siting):
    name = {"bt601": "470bg", "bt709": "709", "bt2020": "2020_ncl"}[matrix]
    return f"zscale=min={name}:rin={range}:cin={siting}:f=bilinear:m=gbr:r=full"


@pytest.mark.parametrize(
    ("name", "tags", "chain", "graph", "tolerance"),
    [
        *(
            (
                name,
                {"matrix": matrix, "range": range, "siting": siting},
                "format(rgbpf32)",
                from_zimg(matrix, range, siting),
                1e-4,
            )
            for name, matrix, range, siting in [
                ("yuv420p", "bt709", "limited", "left"),
                ("yuv420p", "bt601", "full", "center"),
                ("yuv420p10", "bt2020", "limited", "topleft"),
                ("yuv422p12", "bt709", "full", "left"),
            ]
        ),
        ("rgbpf32", {}, "format(yuv444p10, bt709)", "zscale=min=gbr:rin=full:m=709:r=limited", 1),
        ("yuv420p10", {}, "resize(60, 36)", "zscale=60:36:f=lanczos:cin=left:c=left", 1),
        ("yuv420p10", {}, "resize(200, 150)", "zscale=200:150:f=lanczos:cin=left:c=left", 1),
        ("rgbpf32", {}, f'lut("{ROOT}/tests/samples/warm.cube")', "lut3d=tests/samples/warm.cube", 1e-5),
    ],
)
def test_as_zimg_and_ffmpeg(name, tags, chain, graph, tolerance):
    """Away from the edges, where zimg mirrors, and from black and white, where it clamps between its axes."""
    picture = context("cpu").run("adjust(contrast=0.7)", textured(name, 96, 64, **tags))
    got = context("cpu").run(chain, picture)
    for one, other in zip(got.codes, through_ffmpeg(picture, graph, got), strict=True):
        assert abs(one - other)[7:-7, 7:-7].max() <= tolerance


def test_knn_as_nvidias_sample(device, data):
    """The sample truncates, and saves its rows upside down. A few pixels tie at its 79%."""
    noisy = np.array(Image.open(data / "knn" / "portrait_noise.bmp").convert("RGB"))
    theirs = np.array(Image.open(data / "knn" / "ref_knn.ppm"))[::-1]
    difference = abs(context(device).run("knn", from_array("rgb24", noisy)).array() - theirs)
    assert (difference > 1).mean() < 1e-4
