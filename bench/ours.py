"""Our own figures, from the built library through ctypes."""

from __future__ import annotations

import contextlib
import ctypes
import itertools
from collections.abc import Callable
from ctypes import byref, c_char_p, c_double, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from cases import Array, Case
from timing import ring_length, wall_median

Result = TypeVar("Result")
Description = c_int * 16  # pxf_image_desc: format, width and height come first
HOST_MEMORY, DEVICE_MEMORY = 0, 1
POOL_BYTES = 4 << 30  # keeps a ring's memory for the next case


class ContextOptions(ctypes.Structure):
    _fields_ = [
        ("device", c_char_p),
        ("threads", c_int),
        ("check", ctypes.c_bool),
        ("pool_bytes", c_size_t),
        ("rest", c_uint64 * 16),
    ]


class ContextInfo(ctypes.Structure):
    _fields_ = [
        ("device", c_char_p),
        ("name", c_char_p),
        ("host_memory", ctypes.c_bool),
        ("threads", c_int),
        ("rest", c_uint64 * 16),
    ]


class Layout(ctypes.Structure):
    _fields_ = [("planes", c_int), ("row_bytes", c_size_t * 4), ("rows", c_int * 4), ("bytes", c_size_t)]


class Batch(ctypes.Structure):
    _fields_ = [
        ("sources", c_void_p),
        ("source_count", c_int),
        ("boxes", c_void_p),
        ("box_count", c_int),
        ("tensor", c_void_p),
        ("tensor_bytes", c_size_t),
        ("memory", c_int),
    ]


class Option(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("help", c_char_p),
        ("kind", c_int),
        ("value", c_double),
        ("min", c_double),
        ("max", c_double),
        ("choices", c_char_p),
        ("compiled", ctypes.c_bool),
    ]


class Filter(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("help", c_char_p), ("count", c_int), ("options", ctypes.POINTER(Option))]


class Refused(Exception):
    pass


class Pixfuse:
    """A context on one device."""

    def __init__(self, build: Path, device: str, threads: int) -> None:
        self.library = ctypes.CDLL(str(build / "src" / "libpixfuse.so"))
        self.library.pxf_error_message.restype = c_char_p
        self.context, info = c_void_p(), ContextInfo()
        options = ContextOptions(device.encode(), threads, pool_bytes=POOL_BYTES)
        self.plain("context_create", byref(options), byref(self.context))
        self.call("context_describe", byref(info))
        self.device, self.name, self.threads = info.device.decode(), info.name.decode(), info.threads
        self.on_gpu = self.device.startswith("cuda")

    def plain(self, name: str, *arguments: Any) -> None:
        if getattr(self.library, "pxf_" + name)(*arguments):
            raise Refused(self.library.pxf_error_message().decode())

    def call(self, name: str, *arguments: Any) -> None:
        self.plain(name, self.context, *arguments)

    def filters(self) -> dict[str, dict[str, Option]]:
        self.library.pxf_filter_get.restype = ctypes.POINTER(Filter)
        found = itertools.takewhile(bool, (self.library.pxf_filter_get(None, i) for i in itertools.count()))
        return {
            filter.name.decode(): {option.name.decode(): option for option in filter.options[: filter.count]}
            for filter in (pointer.contents for pointer in found)
        }

    def describe(self, case: Case) -> Any:
        format = c_int()
        self.plain("format_parse", case.format.encode(), byref(format))
        return Description(format.value, *case.size)

    def with_chain(self, case: Case, action: Callable[[c_uint64], Result]) -> Result:
        chain = c_uint64()
        self.call("chain_create", case.chain.encode(), byref(chain))
        try:
            return action(chain)
        finally:
            self.call("chain_destroy", chain)

    def result_bytes(self, case: Case, chain: c_uint64) -> int:
        result, layout = Description(), Layout()
        self.call("chain_output", chain, self.describe(case), 1, result)
        self.plain("image_layout", result, byref(layout))
        return int(layout.bytes * case.options.get("count", 1))

    def bytes_moved(self, case: Case) -> int:
        """The least that the job can read and write."""
        if case.job == "histogram":
            return case.bytes
        written = self.with_chain(case, lambda chain: self.result_bytes(case, chain))
        return written + (written if case.job == "crop" else case.bytes)

    def measure(self, case: Case, seconds: float) -> float:
        if case.job == "histogram":
            return self.histogram(case, seconds)
        if case.job == "crops":
            return self.with_chain(case, lambda chain: self.crops(case, chain, seconds))
        return self.with_chain(case, lambda chain: self.frames(case, chain, seconds))

    def frames(self, case: Case, chain: c_uint64, seconds: float) -> float:
        median = c_double()
        self.call("chain_bench", chain, self.describe(case), 1, c_double(seconds), byref(median))
        return median.value

    def upload(self, case: Case) -> c_uint64:
        image, pixels = c_uint64(), case.packed()
        self.call("image_create", self.describe(case), byref(image))
        self.call("image_upload", image, (c_void_p * 8)(pixels.ctypes.data))
        return image

    def wall_median(self, run: Callable[[int], object], seconds: float, frames: int = 1) -> float:
        return wall_median(
            run, frames, (lambda: self.call("context_finish")) if self.on_gpu else None, seconds
        )

    def prepare(self, case: Case) -> None:
        """Compiles ahead. Several threads may."""
        with contextlib.suppress(Refused):
            self.with_chain(
                case, lambda chain: self.call("chain_prepare", chain, self.describe(case), 1, None, None)
            )

    def wrap(self, description: Any, memory: Array) -> c_uint64:
        image = c_uint64()
        self.call("image_wrap", description, (c_void_p * 8)(memory.ctypes.data), HOST_MEMORY, byref(image))
        return image

    def calls(self, case: Case, chain: c_uint64, on_host: bool, seconds: float) -> float:
        """pxf_chain_run() from images to images, in the host's memory or the device's."""
        frames, result = ring_length(case.bytes), Description()
        self.call("chain_output", chain, self.describe(case), 1, result)
        if on_host:
            memory = [
                (case.packed(), np.ones(self.result_bytes(case, chain), np.uint8)) for _ in range(frames)
            ]
            ring = [(self.wrap(self.describe(case), a), self.wrap(result, b)) for a, b in memory]
        else:
            ring = [(self.upload(case), c_uint64()) for _ in range(frames)]
        arguments = [(self.context, chain, source, byref(made)) for source, made in ring]
        for each in arguments:
            self.plain("chain_run", *each)
        run = self.library.pxf_chain_run
        median = self.wall_median(lambda frame: run(*arguments[frame]), seconds, frames)
        for image in itertools.chain(*ring):
            self.call("image_destroy", image)
        return median

    def histogram(self, case: Case, seconds: float) -> float:
        image, counts = self.upload(case), (c_uint64 * 256)()
        median = self.wall_median(lambda _: self.call("image_histogram", image, 0, 256, counts), seconds)
        self.call("image_destroy", image)
        return median

    def crops(self, case: Case, chain: c_uint64, seconds: float) -> float:
        size, boxes = self.result_bytes(case, chain), [number for box in case.boxes() for number in box]
        source, memory = self.upload(case), self.upload(Case("gray", (4096, size // 4096 + 1), ""))
        planes, numbers = (c_void_p * 8)(), (c_int * len(boxes))(*boxes)
        self.call("image_describe", memory, None, planes, None)
        where = ctypes.addressof(source), 1, ctypes.addressof(numbers), len(boxes) // 4
        batch = byref(Batch(*where, planes[0], size, DEVICE_MEMORY))
        median = self.wall_median(lambda _: self.call("chain_run_batch", chain, batch), seconds)
        for image in (source, memory):
            self.call("image_destroy", image)
        return median
