"""Chains of filters."""

import functools
import numbers
import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Unpack

from . import _arrays, _native, _runtime, files, kernels
from ._runtime import HOST, Path
from .image import Image

if TYPE_CHECKING:
    from numpy.typing import NDArray

# The numbers of <pixfuse/pixfuse.h>.
TAGS = {
    "matrix": {"auto": 0, "bt601": 1, "bt709": 2, "bt2020": 3, "smpte240m": 4, "fcc": 5},
    "range": {"auto": 0, "limited": 1, "full": 2},
    "siting": {"auto": 0, "left": 1, "center": 2, "topleft": 3},
    "transfer": {"auto": 0, "bt709": 1, "linear": 8, "srgb": 13, "pq": 16, "hlg": 18},
    "alpha": {"straight": 0, "premultiplied": 1},
}


def _tag(name: str, value: str) -> int:
    if value not in TAGS[name]:
        raise ValueError(f"{name} is one of {', '.join(TAGS[name])}, not {value!r}")
    return TAGS[name][value]


def _literal(value: Any) -> str:
    """A value as a chain spells it."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, numbers.Real):
        return repr(float(value))
    if isinstance(value, str | os.PathLike):
        return '"' + os.fsdecode(value).replace("\\", "\\\\").replace('"', '\\"') + '"'
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_literal, value))})"
    raise TypeError(f"an option takes a number, a string or a list of numbers, not {type(value).__name__}")


class Chain(_native.Chain):
    """Filters joined by `|`, called as `chain(array, out=None, *, format, boxes, others, frame)`.

    It takes a NumPy array, a tensor of PyTorch, CuPy or JAX, or an Image, and returns the same kind. An array
    is HW, HWC or CHW, or a batch or list of those. `boxes` are crops, (x, y, width, height) each, whose
    results make a batch. `others` are in1, in2, ...; `frame` is the number that `noise` and your kernels see.
    No call depends on an earlier one.

    With no `device`, work runs where the data is, and arrays in host memory go to the best device. `format`
    and the tags after it say what input arrays hold. `load` names files of your own filters and kernels, and
    `variables` fills theirs. No GPU is touched before the first call.
    """

    def __init__(
        self,
        text: str,
        device: str | None = None,
        *,
        format: str | None = None,
        matrix: Literal["auto", "bt601", "bt709", "bt2020", "smpte240m", "fcc"] = "auto",
        range: Literal["auto", "limited", "full"] = "auto",
        siting: Literal["auto", "left", "center", "topleft"] = "auto",
        transfer: Literal["auto", "bt709", "linear", "srgb", "pq", "hlg"] = "auto",
        alpha: Literal["straight", "premultiplied"] = "straight",
        bits: int = 0,
        load: Path | Sequence[Path] = (),
        include: Path | Sequence[Path] = (),
        defines: kernels.Defines = (),
        variables: Mapping[str, Any] | None = None,
        threads: int = 0,
    ) -> None:
        self.text = text
        self.device = device and str(device)
        self._format = format
        self._tags = (*map(_tag, TAGS, (matrix, range, siting, transfer, alpha)), bits)
        self._lists = kernels.compiler_lists(load, include, defines)
        self._variables = dict(variables or {})
        self._threads = threads
        self._settings: dict[tuple[str, str], str] = {}
        self.__setstate__({})
        if self._variables and not self._loads:
            raise ValueError("variables= needs load=")
        if not self._loads:
            self._checker()

    @property
    def _loads(self) -> bool:
        return bool(self._lists[0])

    def _stop(self) -> None:
        self._runners.clear()
        self._contexts.clear()
        self._mapping.clear()

    def _context(self, device: str | None, use: _runtime.Use) -> _native.Context:
        if not self._loads:
            return _runtime.shared_context(device, use, self._threads)
        if (device, use) not in self._contexts:  # its own, since loaded names would change other chains
            context = _native.Context(device, self._threads, False, use == "files")
            context.load(*self._lists)
            for name, value in self._variables.items():
                kernels.set_variable(context, name, value)
            self._contexts[device, use] = context
        return self._contexts[device, use]

    def _runner(self, context: _native.Context) -> _native.Runner:
        runner = _native.Runner(context, self.text, self._format, self._tags, not self._loads)
        for (label, option), text in self._settings.items():
            runner.set(label, option, text)
        return runner

    def _start(self, place: int) -> _native.Runner:
        """Called for the first data in each place."""
        device = (
            self.device
            if self.device not in (None, "auto", "cuda") or place == HOST
            else _runtime.device_name(place)
        )
        return self._runners.setdefault(place, self._runner(self._context(device, "calls")))

    def _checker(self) -> _native.Runner:
        """A runner for questions that need no pixels, if possible without starting a device."""
        if self._runners:
            return next(iter(self._runners.values()))
        return self._start(HOST) if self._loads else self._runner(_runtime.shared_context("cpu", threads=1))

    @staticmethod
    def _boxes(boxes: Any) -> "NDArray[Any]":
        import numpy

        given = numpy.asarray(boxes.tolist() if _arrays.on_gpu(boxes) else boxes)
        if given.size and (given.ndim != 2 or given.shape[1] != 4):
            raise ValueError(f"boxes are rows of (x, y, width, height), not of shape {given.shape}")
        if given.dtype.kind not in "iuf" or not (abs(given) < 2**31).all() or (given % 1).any():
            raise ValueError("boxes are whole numbers of pixels; round them first")
        return numpy.array(given.reshape(-1, 4), numpy.int32, order="C")

    def set(self, label: str, **options: Any) -> None:
        """Changes options of the stage `name@label`, from the next frame on."""
        for option, value in options.items():
            text = os.fsdecode(value) if isinstance(value, str | os.PathLike) else _literal(value)
            for runner in {self._checker(), *self._runners.values(), *self._mapping}:
                runner.set(label, option, text)
            self._settings[label, option] = text

    def get(self, label: str, option: str) -> float:
        """An option's number; NaN for "auto"."""
        return self._checker().get(label, option)

    def explain(self, format: str = "rgb24", width: int = 1920, height: int = 1080) -> str:
        """The GPU's plan for such an input. Needs no GPU."""
        return self._checker().explain(format, width, height)

    def map(self, frames: Iterable[Any], *others: Iterable[Any], format: str | None = None) -> Iterator[Any]:
        """Filters a clip, so that filters see neighbouring frames. Every frame comes out once, in order."""
        waiting: deque[Any] = deque()
        runner = None
        try:
            for frame, *rest in zip(frames, *others, strict=True):
                if runner is None:
                    place = _arrays.place_of(frame)
                    runner = self._runner((self._runners.get(place) or self._start(place)).context)
                    self._mapping.append(runner)
                runner.push(frame, rest, format)
                waiting.append((frame, getattr(frame, "time", 0), getattr(frame, "duration", 0)))
                yield from _ready_frames(runner, waiting)
            if runner:
                runner.flush()
                yield from _ready_frames(runner, waiting)
        finally:
            if runner in self._mapping:
                self._mapping.remove(runner)

    def run_file(
        self, source: Path, output: Path, *, others: Sequence[Path] = (), **options: Unpack[files.FileOptions]
    ) -> int:
        """Does what `pixfuse run` does, keeping audio and metadata. Returns the number of frames."""
        return files.run(self._runner(self._context(self.device, "files")), source, output, others, options)

    def __reduce__(self) -> Any:
        state = {name: value for name, value in vars(self).items() if name not in ("_contexts", "_mapping")}
        return _blank, (type(self),), state

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        vars(self).update(state)
        self._settings = dict(self._settings)
        self._contexts: dict[tuple[str | None, _runtime.Use], _native.Context] = {}
        self._mapping: list[_native.Runner] = []
        _runtime.restart_after_fork(self)

    def __repr__(self) -> str:
        return f"pixfuse.Chain({self.text!r}{f', device={self.device!r}' if self.device else ''})"


def _blank(kind: type[Chain]) -> Chain:
    return kind.__new__(kind)


def _ready_frames(runner: _native.Runner, waiting: deque[Any]) -> Iterator[Any]:
    for image in iter(runner.pull, None):
        like, time, duration = waiting.popleft()
        if isinstance(like, Image):
            image.time, image.duration = time, duration
            yield image
        else:
            library = _arrays.library_of(type(like)).library
            yield library.adopt(like, image.numpy() if _arrays.place_of(like) == HOST else image._tensor())


@functools.lru_cache(maxsize=64)
def _cached_chain(text: str, device: str | None) -> Chain:
    return Chain(text, device)


def apply_filter(
    name: str,
    array: Any,
    options: Mapping[str, Any],
    out: Any,
    format: str | None,
    device: str | None,
    images: Sequence[str] = (),
) -> Any:
    """Runs one filter. Options that are None are left out, and `images` name the other inputs."""
    images = [key for key in images if options[key] is not None]
    spelled = {
        key: f"in{images.index(key) + 1}" if key in images else _literal(value)
        for key, value in options.items()
        if value is not None
    }
    text = f"{name}({', '.join(f'{key}={value}' for key, value in spelled.items())})"
    return _cached_chain(text, device)(array, out, format=format, others=[options[key] for key in images])
