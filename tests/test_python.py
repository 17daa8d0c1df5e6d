"""pixfuse.Chain on arrays in host memory."""

import inspect
import multiprocessing
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from package import import_pixfuse, python_environment

pxf = import_pixfuse()


def noise(*shape, dtype=np.uint8):
    values = np.random.default_rng(sum(shape)).random(shape)
    return (values * np.iinfo(dtype).max if np.dtype(dtype).kind == "u" else values).astype(dtype)


def inverted(array):
    return (np.iinfo(array.dtype).max if array.dtype.kind == "u" else 1) - array


def assert_same(result, expected):
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(result, expected, atol={"f": 1e-3, "u": 0}[expected.dtype.kind])


@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize(
    ("shape", "dtype", "width_axis"),
    [
        ((7, 9, 1), "u1", -2),
        ((1, 7, 9), "u2", -1),
        ((7, 9, 3), "u1", -2),
        ((7, 9, 3), "u2", -2),
        ((7, 9, 3), "f4", -2),
        ((7, 9, 4), "u1", -2),
        ((7, 9, 4), "f4", -2),
        ((3, 7, 9), "u1", -1),
        ((3, 7, 9), "f2", -1),
        ((3, 7, 9), "f4", -1),
    ],
)
def test_each_shape_is_understood(batch, shape, dtype, width_axis):
    array = noise(*batch, *shape, dtype=dtype)
    assert_same(pxf.Chain("flip", "cpu")(array), np.flip(array, width_axis))


def test_on_each_device(device):
    image, chain = noise(2, 20, 30, 3), pxf.Chain("flip | invert", device)
    assert_same(chain(image[0]), inverted(image[0, :, ::-1]))
    assert_same(chain(image), inverted(image[:, :, ::-1]))


@pytest.mark.parametrize(
    ("shape", "format", "text", "result"),
    [
        ((6, 8, 3), None, "format(gray)", (6, 8)),
        ((3, 6, 8), None, "format(gray)", (1, 6, 8)),
        ((2, 6, 8, 3), None, "format(gray)", (2, 6, 8, 1)),
        ((5, 6, 8), "gray", "invert", (5, 6, 8)),
        ((6, 8), None, "format(rgbp)", (3, 6, 8)),
        ((6, 8, 3), None, "format(nv12)", (9, 8)),
        ((2, 9, 8), "yuv420p", "format(rgb24)", (2, 6, 8, 3)),
        ((12, 8), "yuv422p", "format(yuyv422)", (6, 8, 2)),
        ((3, 5, 3), "rgb24", "transpose", (5, 3, 3)),
        ((3, 5, 3), "rgbp", "transpose", (3, 3, 5)),
        ((0, 6, 8, 3), None, "resize(4, 2)", (0, 2, 4, 3)),
    ],
)
def test_the_shape_of_the_result(shape, format, text, result):
    assert pxf.Chain(text, "cpu")(noise(*shape), format=format).shape == result


@pytest.mark.parametrize("format", ["nv12", "yuv420p"])
def test_yuv_and_its_tags(format):
    chroma = [90, 240] * 4 if format == "nv12" else [90] * 4 + [240] * 4
    red = np.array([81] * 16 + chroma, np.uint8).reshape(6, 4)
    as_601, as_709 = (
        pxf.Chain("format(rgb24)", "cpu", format=format, matrix=matrix)(red) for matrix in ("bt601", "bt709")
    )
    assert np.abs(as_601.astype(int) - (254, 0, 0)).max() <= 1
    assert np.abs(as_709[..., 1].astype(int) - 24).max() <= 1


VIEWS = {
    "crop": lambda a: a[..., 2:9, 3:12, :],
    "upside down": lambda a: a[..., ::-1, :, :],
    "mirrored": lambda a: a[..., ::-1, :],
    "every other": lambda a: a[..., ::2, ::2, :],
    "reversed channels": lambda a: a[..., ::-1],
    "one channel": lambda a: a[..., 1:2],
    "channels first": lambda a: np.moveaxis(a, -1, -3),
    "channels first, reversed": lambda a: np.moveaxis(a[..., ::-1], -1, -3),
    "planes seen as HWC": lambda a: np.moveaxis(np.ascontiguousarray(np.moveaxis(a, -1, -3)), -3, -1),
    "transposed": lambda a: a.swapaxes(-2, -3),
}


@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("text", ["flip | adjust(saturation=1.5)", "format(rgbpf32)"])
def test_views_act_as_their_copies(batch, view, text):
    chain, array = pxf.Chain(text, "cpu"), VIEWS[view](noise(*batch, 12, 14, 3))
    assert_same(chain(array), chain(array.copy()))


@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize("view", VIEWS)
def test_out_may_be_a_view_and_nothing_else_is_written(batch, view):
    whole, expected = noise(*batch, 12, 14, 3), noise(*batch, 12, 14, 3)
    out = VIEWS[view](whole)
    source = noise(*out.shape)
    VIEWS[view](expected)[...] = inverted(source)
    assert pxf.Chain("invert", "cpu")(source, out) is out
    assert_same(out, inverted(source))
    assert_same(whole, expected)


def test_broadcast_unaligned_and_read_only_inputs():
    chain = pxf.Chain("invert", "cpu")
    unaligned = np.frombuffer(bytes(range(97)), np.uint16, offset=1).reshape(6, 8)
    for array in (
        np.broadcast_to(noise(8, 3), (6, 8, 3)),
        np.broadcast_to(noise(6, 8), (3, 6, 8)),
        unaligned,
    ):
        assert_same(chain(array), inverted(array))


@pytest.mark.parametrize("shape", [(40, 50, 3), (2, 40, 50, 3)])
def test_in_place(shape):
    array, chain = noise(*shape), pxf.Chain("flip(vertical) | gaussian(2)", "cpu")
    expected = chain(array)
    assert_same(chain(array, out=array), expected)


def test_boxes_lists_and_other_inputs():
    image, chain = noise(40, 50, 3), pxf.Chain("invert", "cpu")
    crops = np.stack([image[2:12, 1:9], image[30:40, 42:50]])
    assert_same(chain(image, boxes=[(1, 2, 8, 10), (42, 30, 8, 10)]), inverted(crops))
    assert_same(chain(list(crops)), inverted(crops))
    assert_same(
        chain(crops, boxes=np.array([[0.0, 0, 5, 5], [1, 1, 5, 5]])),
        inverted(np.stack([crops[0, :5, :5], crops[1, 1:6, 1:6]])),
    )
    shrink = pxf.Chain("resize(6, 5)", "cpu")
    assert shrink(image, boxes=[]).shape == (0, 5, 6, 3)
    assert_same(shrink([image, crops[0]]), np.stack([shrink(image), shrink(crops[0])]))
    assert_same(pxf.Chain("blend(in1, 1)", "cpu")(crops[0], others=[crops[1]]), crops[1])


def read_only(array):
    array.flags.writeable = False
    return array


IMAGE = noise(6, 8, 3)


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "words"),
    [
        ([IMAGE.astype(float)], {}, TypeError, "not float64"),
        ([IMAGE.astype(np.int8)], {}, TypeError, "not int8"),
        ([IMAGE > 0], {}, TypeError, "not bool"),
        ([IMAGE.astype(">u2")], {}, TypeError, "byte order"),
        ([IMAGE.astype(object)], {}, TypeError, "objects"),
        ([IMAGE.astype(np.float16)], {}, ValueError, "float16 must be CHW"),
        (["photo.png"], {}, TypeError, "pixfuse.read"),
        ([None], {}, TypeError, "expected an array"),
        ([], {}, TypeError, "needs an array"),
        ([[]], {}, ValueError, "not 0"),
        ([[[1, 2], [3, 4]]], {}, TypeError, "expected an array"),
        ([[IMAGE[None]]], {}, ValueError, "single images"),
        ([[IMAGE, IMAGE[:5]]], {}, ValueError, "one size"),
        ([noise(3, 8, 3)], {}, ValueError, "HWC or CHW"),
        ([noise(5, 8, 7)], {}, ValueError, "neither"),
        ([noise(8)], {}, ValueError, "no image"),
        ([noise(*[1] * 9)], {}, ValueError, "axes"),
        ([noise(0, 8)], {}, ValueError, "no pixels"),
        ([np.broadcast_to(np.uint8(0), (2, 1 << 33))], {}, ValueError, "too large"),
        ([IMAGE], {"format": "rgba"}, ValueError, "cannot hold rgba"),
        ([noise(7, 8)], {"format": "nv12"}, ValueError, "cannot hold nv12"),
        ([IMAGE], {"format": "rgb48"}, TypeError, "uint16"),
        ([IMAGE], {"format": "rgb42"}, ValueError, "unknown pixel format"),
        ([IMAGE], {"format": 3}, TypeError, "format="),
        ([IMAGE, read_only(IMAGE.copy())], {}, ValueError, "read-only"),
        ([IMAGE, IMAGE[:5].copy()], {}, ValueError, r"\(6, 8, 3\)"),
        ([IMAGE, IMAGE.astype(np.float32)], {}, TypeError, "out is float32"),
        ([IMAGE], {"boxes": [(4, 0, 5, 2)]}, ValueError, "not inside"),
        ([IMAGE], {"boxes": [(0, 0, -1, 2)]}, ValueError, "not inside"),
        ([IMAGE], {"boxes": [(0.5, 0, 2, 2)]}, ValueError, "whole"),
        ([IMAGE], {"boxes": [0, 0, 2, 2]}, ValueError, "rows of"),
        ([IMAGE], {"others": IMAGE}, TypeError, "list"),
        ([IMAGE], {"others": [IMAGE] * 8}, ValueError, "at most 7"),
        ([IMAGE], {"frame": -1}, ValueError, "number"),
        ([IMAGE], {"output": IMAGE}, TypeError, "unexpected"),
    ],
)
def test_mistakes_are_named(arguments, keywords, error, words):
    with pytest.raises(error, match=words):
        pxf.Chain("invert", "cpu")(*arguments, **keywords)


def test_wrong_chains_and_devices():
    with pytest.raises(pxf.ChainError, match="gaussian"):
        pxf.Chain("gausian(2)")
    with pytest.raises(pxf.DeviceError):
        pxf.Chain("invert", "cuda:99")(IMAGE)
    with pytest.raises(ValueError, match="odd size"):
        pxf.Chain("format(nv12)", "cpu")(IMAGE[:5])
    with pytest.raises(ValueError, match="is on emulate"):
        pxf.Chain("invert", "cpu")(pxf.Image.from_array(IMAGE, device="emulate"))


def test_results_stay_on_the_device(device):
    image = pxf.Image.from_array(IMAGE, device=device)
    chain = pxf.Chain("invert", device)
    result = chain(image)
    assert (result.device, result.format, result.width, result.height) == (device, "rgb24", 8, 6)
    assert_same(result.numpy(), inverted(IMAGE))
    assert_same(chain(result, np.empty_like(IMAGE)), IMAGE)
    assert_same(np.asarray(chain(IMAGE, out=image)), inverted(IMAGE))
    twice = chain(chain(result, boxes=[(0, 0, 8, 6)] * 2))
    assert_same(np.asarray(twice), np.stack([inverted(IMAGE)] * 2))


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    __dlpack__ = None


def test_dlpack_both_ways():
    assert_same(pxf.invert(OnlyDLPack(IMAGE), device="cpu"), inverted(IMAGE))
    image = pxf.Image.from_array(IMAGE, device="cpu")
    shared = np.from_dlpack(image)
    pxf.invert(image, out=image, device="cpu")
    del image
    pxf.Image.from_array(IMAGE, device="cpu")  # would reuse the memory, were it not still lent
    assert_same(shared, inverted(IMAGE))


def test_options_change_and_survive_pickling():
    chain = pxf.Chain("resize@r(4, 3, nearest) | format@f(gray)", "cpu")
    assert chain(IMAGE).shape == (3, 4)
    chain.set("r", width=np.int64(5), method="area")
    chain.set("f", name="rgba")
    with pytest.raises(pxf.ChainError, match="width must be"):
        chain.set("r", width=-1)
    assert chain(IMAGE).shape == (3, 5, 4) and chain.get("r", "width") == 5
    assert_same(pickle.loads(pickle.dumps(chain))(IMAGE), chain(IMAGE))
    assert "resize" in chain.explain("nv12")


def test_no_call_depends_on_an_earlier_one():
    chain, picture = pxf.Chain("noise(20) | denoise", "cpu"), noise(64, 64) // 8
    first = chain(picture)
    chain(picture // 2)
    assert_same(chain(picture), first)
    assert (chain(picture, frame=1) != first).any()


def test_map_gives_filters_their_neighbours():
    frames = [100 + noise(24, 30 + i)[:, :30] // 16 for i in range(4)]
    chain = pxf.Chain("nlmeans(h=30, search=3, frames=1)", "cpu")
    results = list(chain.map(frames))
    assert len(results) == 4
    assert all(result.std() < 0.8 * chain(frame).std() for result, frame in zip(results, frames, strict=True))
    for result, frame in zip(pxf.Chain("nlmeans(h=0.1, frames=2)", "cpu").map(frames), frames, strict=True):
        assert_same(result, frame)


def test_every_filter_is_a_function(pixfuse):
    for declared in pixfuse.json("filters"):
        function = getattr(pxf, declared["name"])
        assert {option["name"] for option in declared["options"]} < set(
            inspect.signature(function).parameters
        )
        assert declared["help"] in function.__doc__
        if not any(option["required"] for option in declared["options"]) and declared["name"] not in (
            "resize",
            "tonemap",
        ):
            assert_same(function(IMAGE, device="cpu"), pxf.Chain(declared["name"], "cpu")(IMAGE))


def test_functions_take_lists_images_and_awkward_text(tmp_path):
    shift = np.zeros((3, 3))
    shift[1, 2] = 1
    assert_same(pxf.convolve(IMAGE, shift, device="cpu")[:, :-1], IMAGE[:, 1:])
    assert_same(pxf.blend(IMAGE, inverted(IMAGE), amount=1, device="cpu"), inverted(IMAGE))
    path = tmp_path / 'a") | flip \\.cube'
    path.write_text(
        "LUT_3D_SIZE 2\n" + "".join(f"{r} {g} {b}\n" for b in (1, 0) for g in (1, 0) for r in (1, 0))
    )
    assert_same(pxf.lut(IMAGE, path, device="cpu"), inverted(IMAGE))


def test_threads_share_a_chain_and_the_gil_is_released():
    chain, pictures = (
        pxf.Chain("gaussian(1) | noise(5)", "cpu"),
        [noise(20 + i % 7, 30, 3) for i in range(200)],
    )
    with ThreadPoolExecutor(4) as pool:
        for result, picture in zip(pool.map(chain, pictures), pictures, strict=True):
            assert_same(result, chain(picture))

    slow, picture, out = (
        pxf.Chain("nlmeans", "cpu", threads=1),
        noise(1500, 700) | 1,
        np.zeros((1500, 700), np.uint8),
    )
    worker, seen_half_done = threading.Thread(target=slow, args=(picture, out)), False
    worker.start()
    while worker.is_alive():
        seen_half_done |= bool(out[0, 0]) and not out[-1, -1]
        time.sleep(0.001)
    assert seen_half_done


def test_nothing_leaks():
    chain, out = pxf.Chain("invert", "cpu"), np.empty_like(IMAGE)
    image = pxf.Image.from_array(IMAGE, device="cpu")

    def work():
        for _ in range(300):
            chain(IMAGE, out), chain(IMAGE[:, ::2]), chain([IMAGE] * 3), chain(image, boxes=[(0, 0, 2, 2)])
            np.from_dlpack(chain(image)), image.__dlpack__(), pytest.raises(ValueError, chain, IMAGE, out[:2])
        return (
            sys.getrefcount(IMAGE),
            sys.getrefcount(out),
            sys.getrefcount(image),
            image._context.describe()["bytes_in_use"],
        )

    assert work() == work()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_in_worker_processes(method):
    chain = pxf.Chain("gaussian(1)", "cpu")
    expected = chain(IMAGE)
    processes = multiprocessing.get_context(method)
    results = processes.SimpleQueue()
    worker = processes.Process(
        target=work_in_child, args=(chain, results)
    )  # forking does not pickle the chain
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0
    assert_same(results.get(), expected)


def work_in_child(chain, results):
    results.put(chain(IMAGE))


def test_nothing_heavy_starts_before_the_first_call():
    script = (
        "import pixfuse, pickle; pickle.loads(pickle.dumps(pixfuse.Chain('denoise', 'cuda'))); "
        "print(open('/proc/self/maps').read())"
    )
    maps = subprocess.check_output([sys.executable, "-c", script], env=python_environment(), text=True)
    assert "libpixfuse" in maps
    assert not any(name in maps for name in ("libcuda", "libavcodec", "libvips", "numpy"))
