"""pixfuse.load(), and chains that load code."""

import pickle

import numpy as np
import pytest
from package import import_pixfuse

pxf = import_pixfuse()

SOURCE = """
struct range { float low; int steps; };
__constant__ float gains[2];
__device__ int launches;

__global__ void scale(float *dst, const float *src, int width, int height, float factor)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        dst[y * width + x] = src[y * width + x] * factor * gains[1];
}
__global__ void count(int *values, range r, long long offset)
{
    values[threadIdx.x] += r.steps + offset;
    launches = 7;
}
__global__ void halfway(float *dst, cudaTextureObject_t tex) { *dst = tex2D<float>(tex, 1.0f, 0.5f); }
template <class T> __global__ void fill(T *values, T value) { values[threadIdx.x] = value; }
"""
RANGE = np.array((0.5, 3), [("low", "f4"), ("steps", "i4")])


@pytest.fixture
def module(device):
    loaded = pxf.load(source=SOURCE, device=device)
    loaded.set("gains", [0, 2])
    return loaded


def test_images_arrays_structs_and_variables(module):
    src = np.arange(120, dtype=np.float32).reshape(10, 12)
    whole = np.zeros((12, 20), np.float32)
    module.scale(whole[1:11, 2:8], src[:, ::2], 6, np.int16(10), np.float32(1.5))
    np.testing.assert_array_equal(whole, np.pad(3 * src[:, ::2], ((1, 1), (2, 12))))

    values = np.arange(4, dtype=np.int32)
    module.count(values, RANGE, 10, grid=1, block=(4,))
    assert values.tolist() == [13, 14, 15, 16]
    assert module.get("launches", np.int32) == [7]
    assert {"scale", "count"} <= set(dir(module)) and "float factor" in module.scale.signature


def test_textures_and_templates(module):
    row, result = np.array([[0, 255]], np.uint8), np.zeros(1, np.float32)
    module.halfway(result, row, grid=1, block=1)
    assert result == [1]
    module.halfway(result, pxf.Texture(row, linear=True), grid=1, block=1)
    assert result == pytest.approx(0.5, abs=0.01)
    doubles = np.zeros(3)
    module["fill<double>"](doubles, 0.1, grid=1, block=3)
    assert doubles.tolist() == [0.1] * 3


def test_a_kernel_pickles_with_its_variables(module):
    pixels = np.ones((2, 2), np.float32)
    pickle.loads(pickle.dumps(module.scale))(pixels, pixels.copy(), 2, 2, 1)
    assert pixels.min() == 2


def test_arguments_are_checked():
    module = pxf.load(source=SOURCE, device="cpu")
    floats, ints = np.zeros((4, 4), np.float32), np.zeros(4, np.int32)
    one = {"grid": 1, "block": 4}
    for call, error, words in [
        (lambda: module.scale(floats, floats, 4, 4), ValueError, "factor"),
        (lambda: module.scale(floats.astype(np.uint8), floats, 4, 4, 1), ValueError, "dst"),
        (lambda: module.scale(floats, floats.astype(float), 4, 4, 1), TypeError, "src.*float64"),
        (lambda: module.scale(floats, floats, 4.5, 4, 1), ValueError, "width"),
        (lambda: module.scale(floats, floats, 1 << 40, 4, 1), ValueError, "width"),
        (lambda: module.scale(floats, floats, 1 << 70, 4, 1), OverflowError, "too"),
        (lambda: module.scale(floats, floats, floats, 4, 1), ValueError, "width"),
        (lambda: module.scale(12345, floats, 4, 4, 1), ValueError, "dst"),
        (lambda: module.scale(floats, "text", 4, 4, 1), TypeError, "not str"),
        (lambda: module.scale(np.broadcast_to(floats, (4, 4)), floats, 4, 4, 1), ValueError, "read-only"),
        (lambda: module.count(ints[::2], RANGE, 0, **one), ValueError, "contiguous"),
        (lambda: module.count(ints, b"abc", 0, **one), ValueError, "range"),
        (lambda: module.count(ints, RANGE, 0), ValueError, "grid"),
        (lambda: module.count(ints, RANGE, 0, grid=0), ValueError, "grid"),
        (lambda: module.count(ints, RANGE, 0, grid=1, block=(1, 1, 1, 1)), ValueError, "block"),
        (lambda: module.count(ints, RANGE, 0, blocks=1), TypeError, "blocks"),
        (lambda: module.halfway(floats, ints, **one), TypeError, "needs an image"),
        (lambda: module.scail, AttributeError, "scale"),
        (lambda: module.set("gains", [1, 2, 3]), ValueError, "gains"),
        (lambda: pxf.load(source="__global__ void k() { oops; }", device="cpu"), pxf.CompileError, "oops"),
        (lambda: pxf.load("absent.cu", device="cpu"), OSError, "absent.cu"),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_check_finds_an_access_out_of_bounds():
    module = pxf.load(source=SOURCE, device="cpu", check=True)
    with pytest.raises(pxf.KernelError, match=r"source\.cu:\d+"):
        module.count(np.zeros(4, np.int32), RANGE, 0, grid=1, block=5)


def test_chains_keep_their_loaded_names_to_themselves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.cu").write_text(
        "__constant__ int step; __global__ void invert(unsigned char *p) { p[threadIdx.x] += step * TIMES; }"
    )
    chain = pxf.Chain(
        "invert(img, grid=(1, 1), block=(4, 1))",
        "cpu",
        load="mine.cu",
        defines={"TIMES": 2},
        variables={"step": 3},
    )
    monkeypatch.chdir("/")
    zeros = np.zeros((2, 2), np.uint8)
    assert pickle.loads(pickle.dumps(chain))(zeros).tolist() == [[6, 6], [6, 6]]
    assert pxf.Chain("invert", "cpu")(zeros).min() == 255
