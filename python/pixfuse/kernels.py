"""Your own CUDA kernels, called like functions."""

import os
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, get_args

from . import _native, files
from ._runtime import Path, restart_after_fork
from .errors import ArgumentError

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

Address = Literal["clamp", "wrap", "mirror", "border"]
Defines = Mapping[str, object] | Sequence[str]

INTEGERS = {"char": 8, "short": 16, "int": 32, "long": 64, "long long": 64, "longlong": 64}
DTYPES = {
    "float": "float32",
    "double": "float64",
    "half": "float16",
    "nv_bfloat16": "bfloat16",
    "bool": "bool",
    "signed char": "int8",
    "unsigned": "uint32",
    "size_t": "uint64",
    **{name: f"int{bits}" for name, bits in INTEGERS.items() if name != "char"},  # char is any bytes
    **{sign + name: f"uint{bits}" for sign in ("u", "unsigned ") for name, bits in INTEGERS.items()},
    **{f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in INTEGERS.values()},
}


def _pointee(declared: str) -> str | None:
    """The dtype behind "const float *" or "float4 *"; None if any will do."""
    name = " ".join(re.sub(r"\b(const|volatile|__restrict__|__restrict)\b|\*", " ", declared).split()).lstrip(
        "_"
    )
    return DTYPES.get(name) or DTYPES.get(re.sub("[1-4]$", "", name)) if declared.count("*") == 1 else None


def _paths(paths: Path | Sequence[Path]) -> tuple[bytes, ...]:
    """Absolute, since they are read again in other processes."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return tuple(os.fsencode(os.path.abspath(path)) for path in listed)


def compiler_lists(
    paths: Path | Sequence[Path], include: Path | Sequence[Path], defines: Defines
) -> tuple[tuple[bytes, ...], tuple[bytes, ...], tuple[bytes, ...]]:
    if isinstance(defines, Mapping):
        defines = [
            f"{name}={int(value) if isinstance(value, bool) else value}" for name, value in defines.items()
        ]
    return (
        _paths(paths),
        _paths(include),
        tuple(map(os.fsencode, [defines] if isinstance(defines, str) else defines)),
    )


@dataclass(frozen=True)
class Texture:
    """An array or Image as a kernel's texture, for when the defaults here are not wanted."""

    source: Any = field(repr=False)
    address: Address = "clamp"
    linear: bool = False
    integer_reads: bool = False
    normalized_coords: bool = False
    plane: int = 0

    @property
    def _options(self) -> tuple[int, bool, bool, bool, int]:
        if self.address not in get_args(Address):
            raise ValueError(f"address is one of {', '.join(get_args(Address))}, not {self.address!r}")
        return (
            get_args(Address).index(self.address),
            self.linear,
            self.integer_reads,
            self.normalized_coords,
            self.plane,
        )


def set_variable(context: _native.Context, name: str, value: Any) -> None:
    if isinstance(value, Texture):
        context.set_variable(name, value, files.copy_into(context, value.source, None))
    elif isinstance(value, str | bytes):
        context.set_variable(name, value)
    else:
        import numpy

        array = numpy.asarray(value.tolist() if hasattr(value, "is_cuda") else value)
        if array.dtype.kind not in "biuf":
            context.set_variable(name, array.tobytes())
        else:
            context.set_variable(name, ", ".join(repr(number * 1) for number in array.ravel().tolist()))


class Kernel(_native.Kernel):
    """Call it with the kernel's own arguments, and optionally grid=, block= and shared=."""

    def __init__(self, module: "Module", name: str) -> None:
        self._module = module
        self.name = name
        self._start()
        restart_after_fork(self)

    def _start(self) -> None:
        self.signature = self.__doc__ = self._find(self._module._started(), self.name, _pointee)

    def _stop(self) -> None:
        self._forget()

    def __reduce__(self) -> Any:
        return Kernel, (self._module, self.name)

    def __repr__(self) -> str:
        return f"<pixfuse.Kernel {self.signature}>"


class Module:
    """Kernels, as `module.name` or `module["ns::name<float>"]`, and their variables. Made by load()."""

    def __init__(
        self,
        lists: tuple[tuple[bytes, ...], tuple[bytes, ...], tuple[bytes, ...]],
        source: str | None,
        device: str | None,
        check: bool,
        variables: Mapping[str, Any],
    ) -> None:
        self._recipe = lists, source, device, check
        self._variables = dict(variables)
        self._kernels: dict[str, Kernel] = {}
        self._stop()
        restart_after_fork(self)

    def _stop(self) -> None:
        self._context: _native.Context | None = None
        self._lock = threading.Lock()

    def _started(self) -> _native.Context:
        with self._lock:
            if self._context is None:
                lists, source, device, check = self._recipe
                context = _native.Context(device, 0, check, False)
                self._names = context.link(*lists, source)
                for name, value in self._variables.items():
                    set_variable(context, name, value)
                self._context = context
            return self._context

    @property
    def kernels(self) -> list[str]:
        """Their names."""
        self._started()
        return list(self._names)

    def set(self, name: str, value: Any) -> None:
        """Fills a __constant__ or __device__ variable with numbers or bytes, or binds a Texture."""
        set_variable(self._started(), name, value)
        self._variables[name] = value

    def get(self, name: str, dtype: "DTypeLike") -> "NDArray[Any]":
        """A variable's value, after the work so far."""
        import numpy

        return numpy.frombuffer(self._started().get_variable(name), dtype)

    def finish(self) -> None:
        """Waits for queued work, and reports a kernel that faulted."""
        self._started().finish()

    def __getitem__(self, name: str) -> Kernel:
        if name not in self._kernels:
            self._kernels[name] = Kernel(self, name)
        return self._kernels[name]

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            kernel = self[name]
        except ArgumentError as error:
            raise AttributeError(str(error)) from None
        setattr(self, name, kernel)  # found at once from now on
        return kernel

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *filter(str.isidentifier, self.kernels)})

    def __reduce__(self) -> Any:
        return Module, (*self._recipe, self._variables)


def load(
    *paths: Path,
    source: str | None = None,
    device: str | None = None,
    include: Path | Sequence[Path] = (),
    defines: Defines = (),
    check: bool = False,
) -> Module:
    """Compiles and links CUDA source, PTX, cubins or fatbins, or the text `source`.

    With `check`, the kernels run on the CPU and an access out of bounds raises KernelError.
    """
    if not paths and source is None:
        raise TypeError("load() needs a file, or source=")
    named = paths if source is None else ("source.cu", *paths)
    module = Module(compiler_lists(named, include, defines), source, device and str(device), check, {})
    module._started()
    return module
