"""Images that stay on the device."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from . import _native, _runtime, files
from .tensor import Tensor, new_array

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Image(_native.Image):
    """A picture on a device, with its format and colour tags. A chain that is given one returns one."""

    @staticmethod
    def from_array(array: Any, format: str | None = None, device: str | None = None) -> "Image":
        """A copy of an array on the device."""
        return files.copy_into(_runtime.shared_context(device), array, format)

    @property
    def device(self) -> str:
        return _runtime.device_name(self._context.place)

    def convert(self, format: str) -> "Image":
        """In another pixel format, such as "rgb24"."""
        from .chain import apply_filter

        converted: Image = apply_filter("format", self, {"name": format}, None, None, self.device)
        return converted

    def numpy(self, format: str | None = None) -> "NDArray[Any]":
        """A copy in host memory, in this format or the one given."""
        return (self.convert(format) if format else self)._tensor().numpy()

    def save(self, path: _runtime.Path, **options: Unpack[files.WriteOptions]) -> None:
        files.save(self, path, **options)

    def _tensor(self) -> Tensor:
        return Tensor(self, *self._as_array()[1:])

    def _maker(
        self, like: "Image", shape: tuple[int, ...], dtype: str, context: _native.Context
    ) -> Callable[[], Any]:
        """Where a batch made of this image goes."""
        return partial(new_array, context, shape, dtype, on_host=context.place == _runtime.HOST)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> "NDArray[Any]":
        return self._tensor().__array__(dtype, copy)

    def __dlpack__(self, **options: Any) -> object:
        return self._tensor().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._tensor().__dlpack_device__()

    def __reduce__(self) -> Any:
        raise TypeError("an Image stays in its process; pickle its numpy() instead")

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "image.png")
            self.save(path)
            return path.read_bytes()

    def __repr__(self) -> str:
        return f"<pixfuse.Image {self.format} {self.width}x{self.height} on {self.device}>"
