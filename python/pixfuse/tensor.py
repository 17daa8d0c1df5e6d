"""Device memory of ours, lent to other libraries by DLPack."""

import contextlib
import math
import sys
import weakref
from typing import TYPE_CHECKING, Any

from . import _native
from ._runtime import EMULATOR, HOST, device_name, shared_context
from .errors import Error

if TYPE_CHECKING:
    from numpy.typing import NDArray

DL_CPU, DL_CUDA, DL_EXTENSION, DL_CUDA_MANAGED = 1, 2, 12, 13
ELEMENTS = {
    "uint8": (1, 1),
    "uint16": (1, 2),
    "float16": (2, 2),
    "float32": (2, 4),
}  # DLPack's code, and bytes
STORAGE_WIDTH = 4096


class Tensor:
    """A contiguous array on a device. Take it with torch.from_dlpack(), cupy.from_dlpack() or numpy()."""

    def __init__(self, storage: _native.Image, shape: tuple[int, ...], dtype: str) -> None:
        self._storage = storage
        self._pixfuse_context = storage._context
        self.shape = shape
        self.dtype = dtype

    @property
    def device(self) -> str:
        return device_name(self._pixfuse_context.place)

    def numpy(self) -> "NDArray[Any]":
        """A copy in host memory."""
        import numpy

        stored = numpy.empty(*self._storage._as_array()[1:])
        self._storage._download(stored)
        return stored.ravel().view(self.dtype)[: math.prod(self.shape)].reshape(self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> "NDArray[Any]":
        if copy is False:
            raise ValueError("this needs a copy; from_dlpack() makes none")
        return self.numpy().astype(dtype or self.dtype, copy=False)

    def __dlpack_device__(self) -> tuple[int, int]:
        place = self._pixfuse_context.place
        return {HOST: (DL_CPU, 0), EMULATOR: (DL_EXTENSION, 0)}.get(place, (DL_CUDA, place))

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        device = self.__dlpack_device__()
        if copy or dl_device not in (None, device):
            raise BufferError("DLPack only lends this memory; numpy() copies it to the host")
        loan = _Loan(self._storage, stream or 0) if device[0] == DL_CUDA and stream != -1 else self._storage
        versioned = max_version is not None and max_version[0] >= 1
        return _native.export(
            loan, self._storage._as_array()[0], self.shape, ELEMENTS[self.dtype], device, versioned
        )

    def __repr__(self) -> str:
        return f"<pixfuse.Tensor {self.dtype} {self.shape} on {self.device}>"


class _Loan:
    """Makes the borrower's stream wait for ours, and at the end ours for it, before the memory is reused."""

    def __init__(self, storage: _native.Image, stream: int) -> None:
        orderer = shared_context(device_name(storage._context.place), "order", threads=1)
        ours, _owner = storage._context.current_stream()
        orderer.order(ours, stream)
        owner = _owner_of(stream)
        # Another library's stream may be gone by then. JAX, for one, ends a loan only once its work is done.
        if stream <= 1 or owner:
            weakref.finalize(self, _take_back, orderer, storage, stream, owner).atexit = False
        self.storage = storage


def _owner_of(stream: int) -> object:
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if cupy and cupy.cuda.get_current_stream().ptr == stream:
        return cupy.cuda.get_current_stream()
    if torch and torch.cuda.is_initialized() and torch.cuda.current_stream().cuda_stream == stream:
        return torch.cuda.current_stream()
    return None


def _take_back(orderer: _native.Context, storage: _native.Image, stream: int, owner: object) -> None:
    ours, _owner = storage._context.current_stream()
    with contextlib.suppress(Error):  # in a forked child, or after a kernel's fault
        orderer.order(stream, ours)


def new_array(context: _native.Context, shape: tuple[int, ...], dtype: str, on_host: bool) -> Any:
    if on_host:
        import numpy

        return numpy.empty(shape, dtype)
    rows = math.prod(shape) * ELEMENTS[dtype][1] // STORAGE_WIDTH + 1
    return Tensor(context.create_image("gray", STORAGE_WIDTH, rows), shape, dtype)
