"""What differs between array libraries: how to read an array and its stream, make one, and copy one.

No library is imported here: it is already loaded by the time that one of its arrays is seen.
"""

import array as standard_array
import ctypes
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ._native import Context, Image
from ._runtime import HOST
from .tensor import DL_CUDA, DL_CUDA_MANAGED, Tensor, new_array

LEGACY_STREAM = 1
Shape = tuple[int, ...]


class Library:
    """Any array with DLPack or NumPy's protocols. Its stream is unknown, so calls wait for their result."""

    def export(self, array: Any) -> tuple[object, int | None, object]:
        """A DLPack capsule or a buffer, the stream that it is used on, and what keeps that stream alive."""
        import numpy

        if on_gpu(array):
            return array.__dlpack__(stream=LEGACY_STREAM), None, None
        return (
            (
                numpy.asarray(array)
                if hasattr(array, "__array__") or hasattr(array, "__array_interface__")
                else numpy.from_dlpack(array)
            ),
            None,
            None,
        )

    def maker(self, like: Any, shape: Shape, dtype: str, context: Context) -> Callable[[], Any]:
        """What makes arrays on the device of `like`. It is kept, and called for each result."""
        return partial(new_array, context, shape, dtype, on_host=not on_gpu(like))

    def tight(self, array: Any) -> Any:
        import numpy

        return array if on_gpu(array) else numpy.array(self.export(array)[0], order="C")

    def adopt(self, like: Any, result: Any) -> Any:
        """A NumPy array or a Tensor as an array of this library."""
        if not hasattr(like, "__array_namespace__"):
            return result
        namespace = like.__array_namespace__()
        return (
            namespace.from_dlpack(result) if on_gpu(like) else namespace.asarray(result, device=like.device)
        )


class NumPy(Library):
    def __init__(self) -> None:
        import numpy

        self.numpy = numpy

    def maker(self, like: Any, shape: Shape, dtype: str, context: Context) -> Callable[[], Any]:
        return partial(self.numpy.empty, shape, self.numpy.dtype(dtype))

    def tight(self, array: Any) -> Any:
        return self.numpy.array(array, order="C")

    def adopt(self, like: Any, result: Any) -> Any:
        return result


class Torch(Library):
    def __init__(self) -> None:
        self.torch = sys.modules["torch"]

    def export(self, array: Any) -> tuple[object, int | None, object]:
        """For versions that lack DLPack's C interface."""
        stream = self.torch.cuda.current_stream(array.device).cuda_stream if array.is_cuda else 0
        return self.torch.utils.dlpack.to_dlpack(array.detach()), stream, None

    def maker(self, like: Any, shape: Shape, dtype: str, context: Context) -> Callable[[], Any]:
        # empty_like() takes half the time of empty(), and this pattern holds one element.
        pattern = self.torch.empty((), dtype=getattr(self.torch, dtype), device=like.device).expand(shape)
        return partial(self.torch.empty_like, pattern)

    def tight(self, array: Any) -> Any:
        return array.detach().clone(memory_format=self.torch.contiguous_format)

    def adopt(self, like: Any, result: Any) -> Any:
        return self.torch.from_dlpack(result)


class CuPy(Library):
    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]
        self.current_stream = self.cupy.cuda.get_current_stream

    def export(self, array: Any) -> tuple[object, int | None, object]:
        stream = self.current_stream(array.device.id)
        return array.__dlpack__(stream=-1), stream.ptr, stream

    def maker(self, like: Any, shape: Shape, dtype: str, context: Context) -> Callable[[], Any]:
        empty, device = partial(self.cupy.ndarray, shape, self.cupy.dtype(dtype)), like.device

        def on_its_device() -> Any:
            with device:
                return empty()

        return empty if self.cupy.cuda.runtime.getDeviceCount() == 1 else on_its_device

    def tight(self, array: Any) -> Any:
        return array.copy(order="C")

    def adopt(self, like: Any, result: Any) -> Any:
        return self.cupy.from_dlpack(result)


class Own(Library):
    """pixfuse.Tensor."""

    def export(self, array: Tensor) -> tuple[object, int | None, object]:
        return (array.__dlpack__(stream=-1), *array._pixfuse_context.current_stream())

    def maker(self, like: Tensor, shape: Shape, dtype: str, context: Context) -> Callable[[], Any]:
        return partial(new_array, context, shape, dtype, on_host=like._pixfuse_context.place == HOST)


def place_of(array: Any) -> int:
    if isinstance(array, Image):
        return array._context.place
    if isinstance(array, Tensor):
        return array._pixfuse_context.place
    kind, number = array.__dlpack_device__() if hasattr(array, "__dlpack_device__") else (None, 0)
    return number if kind in (DL_CUDA, DL_CUDA_MANAGED) else HOST


def on_gpu(array: Any) -> bool:
    return place_of(array) != HOST


class Treatment(NamedTuple):
    library: Library
    protocol: object  # True for buffers, a capsule for DLPack's C interface, or None for `export`
    writable: bool
    export: Callable[[Any], object]


_libraries: dict[type[Library], Library] = {}


def _treatment(kind: type[Library], protocol: object, writable: bool) -> Treatment:
    library = _libraries.get(kind) or _libraries.setdefault(kind, kind())
    return Treatment(library, protocol, writable, library.export)


def library_of(kind: type) -> Treatment:
    """How to treat arrays of a type. The extension asks once for each."""
    packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
    if issubclass(kind, Tensor):
        return _treatment(Own, None, True)
    if "torch" in packages:
        return _treatment(Torch, getattr(kind, "__dlpack_c_exchange_api__", None), True)
    if "cupy" in packages:
        return _treatment(CuPy, None, True)
    if "numpy" in packages or issubclass(
        kind, bytes | bytearray | memoryview | standard_array.array | ctypes.Structure | ctypes.Array
    ):
        return _treatment(NumPy, True, True)
    if any(hasattr(kind, name) for name in ("__dlpack__", "__array__", "__array_interface__")):
        return _treatment(Library, None, not packages & {"jax", "jaxlib"})
    advice = "; read a file with pixfuse.read()" if kind is str or hasattr(kind, "__fspath__") else ""
    raise TypeError(f"expected an array or a pixfuse.Image, not {kind.__name__}{advice}")
