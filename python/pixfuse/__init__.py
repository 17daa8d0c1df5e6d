"""Chains of image and video filters, on the GPU or the CPU.

>>> import pixfuse
>>> clean = pixfuse.Chain("denoise | unsharp")(noisy)
"""

# The build writes filters.py.
# mypy: disable-error-code=attr-defined

from . import _arrays, _native, filters
from ._runtime import Device, devices
from .chain import Chain
from .errors import (
    ArgumentError,
    ChainError,
    CompileError,
    DeviceError,
    Error,
    FileError,
    KernelError,
    OutOfMemoryError,
)
from .files import Reader, Writer, open, read, save
from .filters import *  # noqa: F403
from .image import Image
from .kernels import Kernel, Module, Texture, load
from .tensor import Tensor

__version__ = _native.version
__all__ = [
    "ArgumentError",
    "Chain",
    "ChainError",
    "CompileError",
    "Device",
    "DeviceError",
    "Error",
    "FileError",
    "Image",
    "Kernel",
    "KernelError",
    "Module",
    "OutOfMemoryError",
    "Reader",
    "Tensor",
    "Texture",
    "Writer",
    "devices",
    "filters",
    "load",
    "open",
    "read",
    "save",
]
__all__ += filters.__all__

_native.configure(Image, Texture, _arrays.library_of)
