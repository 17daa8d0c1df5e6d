"""Tensors of PyTorch, CuPy and JAX. Each test is skipped without its library, or without a GPU."""

import gc
import os

import numpy as np
import pytest
from conftest import usable_parts
from package import import_pixfuse

pxf = import_pixfuse()
pytestmark = pytest.mark.skipif("cuda:0" not in usable_parts(), reason="no GPU here")

IMAGE = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
CYCLES_IN_100_MS = 200_000_000
ADD = "__global__ void add(int *values, int amount) { values[threadIdx.x] += amount; }"


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


def transfers(chain):
    facts = chain._runners[0].context.describe()
    return facts["uploads"], facts["downloads"]


def test_torch_layouts_make_no_copy_to_the_host(torch):
    chain, tensor = pxf.Chain("invert"), torch.from_numpy(IMAGE).cuda()
    chain(tensor)
    before = transfers(chain)
    batch = torch.stack([tensor, tensor.flip(0)])
    for view in (
        tensor,
        tensor[5:50, 7:99],
        tensor[:, ::2],
        tensor.permute(2, 0, 1),
        batch,
        batch.permute(0, 3, 1, 2),
    ):
        result = chain(view)
        assert result.is_cuda and torch.equal(result, 255 - view)
    out = torch.zeros_like(tensor)
    assert chain(tensor[:, :80], out[:, ::2]).data_ptr() == out.data_ptr()
    assert torch.equal(out[:, ::2], 255 - tensor[:, :80]) and not out[:, 1::2].any()
    boxes = torch.tensor([[1, 2, 8, 9]], device="cuda")
    assert torch.equal(chain(tensor, boxes=boxes)[0], 255 - tensor[2:11, 1:9])
    assert transfers(chain) == before


def test_torch_on_the_host_and_mistakes(torch):
    chain, tensor = pxf.Chain("invert"), torch.from_numpy(IMAGE)
    assert torch.equal(chain(tensor), 255 - tensor)
    assert torch.equal(chain(IMAGE, out=torch.empty_like(tensor, device="cuda")).cpu(), 255 - tensor)
    assert torch.equal(next(chain.map([tensor.cuda()])).cpu(), 255 - tensor)
    assert not chain(torch.rand(3, 8, 8, device="cuda", requires_grad=True)).requires_grad
    with pytest.raises(ValueError, match="is on cuda:0"):
        pxf.Chain("invert", "cpu")(tensor.cuda())
    with pytest.raises(TypeError, match="bfloat16"):
        chain(tensor.cuda().bfloat16())
    for unusable in (tensor.to("meta"), tensor.to_sparse()):
        with pytest.raises((ValueError, RuntimeError, BufferError)):
            chain(unusable)


def test_behind_100_ms_on_a_side_stream(torch):
    chain = pxf.Chain("gaussian(2) | median(1) | resize(80, 60)")
    source = torch.from_numpy(IMAGE).cuda()
    expected = chain(source)
    side = torch.cuda.Stream()
    for _ in range(2):  # the first round fills PyTorch's cache of memory
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            late = torch.zeros_like(source)
            torch.cuda._sleep(CYCLES_IN_100_MS)
            late.copy_(source)
            result = chain(late)
            del late
            torch.zeros_like(source)  # takes the input's memory
            copied = result.clone()
            returned_early = not side.query()
        other = chain(255 - source)  # on the default stream, with the same scratch memory
    torch.cuda.synchronize()
    assert returned_early and torch.equal(copied, expected) and not torch.equal(other, expected)


def test_an_image_lent_to_a_busy_stream_is_not_reused(torch):
    side = torch.cuda.Stream()
    image = pxf.invert(pxf.Image.from_array(IMAGE))
    with torch.cuda.stream(side):
        shared = torch.from_dlpack(image)
        torch.cuda._sleep(CYCLES_IN_100_MS)
        copied = shared.clone()
    del image, shared
    blanks = [pxf.Image.from_array(np.zeros_like(IMAGE)) for _ in range(3)]
    torch.cuda.synchronize()
    np.testing.assert_array_equal(copied.cpu(), 255 - IMAGE)
    assert not blanks[0].numpy().any()


def test_kernels_on_tensors(torch, cupy):
    add = pxf.load(source=ADD).add
    for values in (torch.zeros(4, dtype=torch.int32, device="cuda"), cupy.zeros(4, "int32")):
        add(values, 3, grid=1, block=4)
        assert values.tolist() == [3] * 4
    with pytest.raises(TypeError, match="int64"):
        add(torch.zeros(4, dtype=torch.int64, device="cuda"), 3, grid=1, block=4)


def test_cupy_on_a_stream_that_is_then_dropped(cupy):
    chain, array = pxf.Chain("invert"), cupy.asarray(IMAGE)
    wait = cupy.RawKernel(
        'extern "C" __global__ void wait(long long n) { for (long long t = clock64(); clock64() - t < n;); }',
        "wait",
    )
    with cupy.cuda.Stream(non_blocking=True):
        late = cupy.zeros_like(array)
        wait((1,), (1,), (np.int64(CYCLES_IN_100_MS),))
        late[...] = array
        result = chain(late[::-1]).get()
    gc.collect()
    np.testing.assert_array_equal(result, 255 - IMAGE[::-1])
    np.testing.assert_array_equal(chain(array[:, ::2]).get(), 255 - IMAGE[:, ::2])
    np.testing.assert_array_equal(cupy.from_dlpack(pxf.Image.from_array(array)).get(), IMAGE)


def test_jax():
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    chain = pxf.Chain("invert")
    for device in (jax.devices("gpu")[0], jax.devices("cpu")[0]):
        array = jax.device_put(IMAGE, device)
        result = chain(array)
        assert isinstance(result, jax.Array) and result.device == device
        np.testing.assert_array_equal(result, 255 - IMAGE)
        with pytest.raises(ValueError, match="read-only"):
            chain(array, out=result)


class Inverted:
    def __init__(self, chain):
        self.chain = chain

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return self.chain(IMAGE + index)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("method", "device"), [("fork", None), ("spawn", "cuda")])
def test_data_loader_workers(torch, method, device):
    dataset = Inverted(pxf.Chain("invert", device))
    dataset[0]  # the parent has used the GPU
    loader = torch.utils.data.DataLoader(dataset, batch_size=2, num_workers=2, multiprocessing_context=method)
    np.testing.assert_array_equal(torch.cat(list(loader)), [255 - (IMAGE + i) for i in range(4)])


def test_files_on_the_gpu(torch, tmp_path):
    pxf.save(IMAGE, tmp_path / "in.ppm")
    (frame,) = pxf.open(tmp_path / "in.ppm")
    assert frame.device == "cuda:0"
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(CYCLES_IN_100_MS)
        pxf.save(255 - torch.from_dlpack(pxf.flip(frame)), tmp_path / "out.ppm")
    np.testing.assert_array_equal(pxf.read(tmp_path / "out.ppm", "cpu"), 255 - IMAGE[:, ::-1])


def test_decoded_frames_stay_on_the_gpu(torch, data):
    if "ffmpeg" not in usable_parts():
        pytest.skip("this build has no FFmpeg")
    path = data / "video" / "test_res_change.h264"
    with pxf.open(path) as clip:
        tensors = [torch.from_dlpack(pxf.format(frame, "rgb24")) for frame in clip]
        assert clip.hardware and len(tensors) == 96 and tensors[0].is_cuda
    for tensor, frame in zip(tensors, pxf.open(path, "cpu"), strict=True):
        assert np.abs(tensor.cpu().numpy().astype(int) - frame.numpy("rgb24")).max() <= 1
