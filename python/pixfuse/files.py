"""Image and video files."""

import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from . import _native
from ._arrays import place_of
from ._runtime import NO_TAGS, Path, device_name, shared_context
from .errors import DeviceError

if TYPE_CHECKING:
    from . import _media
    from .image import Image


class ReadOptions(TypedDict, total=False):
    start: float  # seconds
    duration: float
    rate: float  # frames a second, for frames that have no times
    bits: int  # how many low bits of 16-bit samples are used
    software: bool  # no NVDEC
    salvage: bool  # read what can be read of a damaged file


class WriteOptions(TypedDict, total=False):
    overwrite: bool
    codec: str
    quality: int  # 1 to 100
    encode: Mapping[str, object]  # the encoder's own options
    rate: float
    strip: bool  # drop metadata
    software: bool  # no NVENC


class FileOptions(ReadOptions, WriteOptions, total=False):
    pass


def _check_names(options: Mapping[str, object], kind: Any) -> None:
    for name in options.keys() - kind.__optional_keys__:
        raise TypeError(f"unknown option {name!r}; there are {', '.join(sorted(kind.__optional_keys__))}")


def _read_options(o: ReadOptions) -> "_media._Read":
    return (
        o.get("start", 0),
        o.get("duration", 0),
        o.get("rate", 0),
        o.get("bits", 0),
        o.get("software", False),
        o.get("salvage", False),
    )


def _write_options(o: WriteOptions) -> "_media._Write":
    encode = tuple(f"{key}={value}".encode() for key, value in o.get("encode", {}).items())
    return (
        o.get("codec"),
        o.get("quality", 0),
        encode,
        o.get("rate", 0),
        o.get("overwrite", False),
        o.get("strip", False),
        o.get("software", False),
    )


def copy_into(context: _native.Context, array: Any, format: str | None) -> "Image":
    return _native.Runner(context, "", None, NO_TAGS, False).to_image(array, format)


class _Handle:
    """Closes a reader or writer once nothing needs it: before its source, and before its context."""

    def __init__(self, capsule: object, context: _native.Context, source: "_Handle | None" = None) -> None:
        self.capsule = capsule
        self.context = context
        self.process = os.getpid()
        self.close = weakref.finalize(self, self._close, capsule, self.process, (context, source))

    @staticmethod
    def _close(capsule: object, process: int, kept: object) -> None:
        from . import _media

        if process == os.getpid():  # a forked child has none of the file's threads
            _media.close(capsule)


class _File:
    def __init__(self, handle: _Handle) -> None:
        self._handle: _Handle | None = handle
        self._lock = threading.Lock()

    def _open_handle(self) -> _Handle:
        handle = self._handle
        if not handle:
            raise ValueError("the file is closed")
        if handle.process != os.getpid():
            raise DeviceError("this file was opened before fork(); open it again in the child")
        return handle

    def __enter__(self) -> Self:
        return self


class Reader(_File):
    """The frames of a clip, or the pages of an image, as Images on the device. Made by pixfuse.open().

    `duration`, `rate` and `frame_count` are what the header says, or 0. `hardware` means NVDEC.
    """

    def __init__(self, path: Path, device: str | None = None, **options: Unpack[ReadOptions]) -> None:
        from . import _media

        _check_names(options, ReadOptions)
        context = shared_context(device, "files")
        capsule = _media.open_reader(context, os.fsencode(path), _read_options(options))
        super().__init__(_Handle(capsule, context))
        (
            self.format,
            self.width,
            self.height,
            self.codec,
            self.hardware,
            self.duration,
            self.rate,
            self.frame_count,
        ) = _media.describe(capsule)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> "Image":
        from . import _media

        handle = self._open_handle()
        with self._lock:
            frame = _media.read(handle.capsule)
        if frame is None:
            raise StopIteration
        image = handle.context.adopt_image(frame[0])
        image.time, image.duration = frame[1:]
        return image

    def seek(self, seconds: float) -> None:
        """The next frame will be the first at this time or later."""
        from . import _media

        handle = self._open_handle()
        with self._lock:
            _media.seek(handle.capsule, seconds)

    def close(self) -> None:
        self._handle = None

    def __exit__(self, *exception: object) -> None:
        self.close()


class Writer(_File):
    """Writes frames to a file, whose extension chooses its kind. It appears whole at close(), or not at all.

    With `source`, a Reader that has not yet been read, it keeps that file's audio, subtitles and metadata.
    """

    def __init__(
        self,
        path: Path,
        source: Reader | None = None,
        device: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> None:
        from . import _media

        _check_names(options, WriteOptions)
        origin = source._open_handle() if source else None
        context = origin.context if origin else shared_context(device, "files")
        capsule = _media.open_writer(
            context, os.fsencode(path), origin and origin.capsule, _write_options(options)
        )
        super().__init__(_Handle(capsule, context, origin))
        self._copier = _native.Runner(context, "", None, NO_TAGS, False)

    def write(self, frame: Any, format: str | None = None) -> None:
        """Adds an Image, at its time, or an array, after the frame before it."""
        from . import _media

        with self._lock:
            _media.write(self._open_handle().capsule, self._copier.to_image(frame, format))

    def close(self) -> None:
        """Finishes the file."""
        from . import _media

        try:
            with self._lock:
                if self._handle:
                    _media.write(self._open_handle().capsule, None)
        finally:
            self.discard()

    def discard(self) -> None:
        """Leaves no file."""
        with self._lock:
            if self._handle:
                self._handle.close()
            self._handle = None

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if kind:
            self.discard()
        self.close()


def open(path: Path, device: str | None = None, **options: Unpack[ReadOptions]) -> Reader:
    """Iterates over a file's frames, upright, as Images that stay on the device."""
    return Reader(path, device, **options)


def read(path: Path, device: str | None = None, **options: Unpack[ReadOptions]) -> "Image":
    """A file's first frame."""
    with Reader(path, device, **options) as reader:
        return next(reader)


def save(image: Any, path: Path, format: str | None = None, **options: Unpack[WriteOptions]) -> None:
    """Writes one Image or array. `format` is the array's."""
    with Writer(path, device=device_name(place_of(image)), **options) as writer:
        writer.write(image, format)


def run(
    runner: _native.Runner, source: Path, output: Path, others: Sequence[Path], options: FileOptions
) -> int:
    """A whole file through a chain, on another thread, so that this one can take Ctrl-C and stop it."""
    from concurrent.futures import ThreadPoolExecutor

    from . import _media

    _check_names(options, FileOptions)
    cancelled = bytearray(1)
    paths = os.fsencode(source), os.fsencode(output), tuple(map(os.fsencode, others))
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(
                _media.run,
                runner.context,
                runner.id,
                *paths,
                _read_options(options),
                cancelled,
                _write_options(options),
            ).result()
        finally:
            cancelled[0] = 1
