"""The C library through ctypes, for tests that need every format and tag."""

import ctypes as c
import itertools
import os
from functools import cache

import numpy as np
import pytest
from conftest import COMMAND, needs_sanitizer
from pictures import TAGS, Memory, Picture

PATH = COMMAND.parent / "src" / "libpixfuse.so"
if needs_sanitizer(PATH):
    pytest.skip("Python cannot load the sanitized library", allow_module_level=True)
lib = c.CDLL(str(PATH))
FIELDS = ["matrix", "range", "siting", "transfer", "primaries", "alpha", "fields", "bits"]


class Desc(c.Structure):
    _fields_ = [(name, c.c_int) for name in ["format", "width", "height", *FIELDS]] + [("_", c.c_int * 5)]


class Planes(c.Structure):
    _fields_ = [("data", c.c_void_p * 4), ("stride", c.c_ssize_t * 4)]


class Options(c.Structure):
    _fields_ = [("device", c.c_char_p), ("_", c.c_void_p * 10)]


lib.pxf_error_message.restype = c.c_char_p
lib.pxf_format_describe.restype = c.POINTER(c.c_char_p)
FORMATS = [
    info[0].decode() for info in itertools.takewhile(bool, map(lib.pxf_format_describe, itertools.count(1)))
]


class Refused(Exception):
    pass


def check(status):
    if status:
        raise Refused(lib.pxf_error_message().decode())


def desc_of(name, size, tags):
    numbers = {tag: TAGS[tag].index(value) if tag in TAGS else value for tag, value in tags.items()}
    return Desc(FORMATS.index(name) + 1, *size, **numbers)


def tags_of(desc):
    numbers = {tag: getattr(desc, tag) for tag in FIELDS}
    return {tag: TAGS[tag][number] if tag in TAGS else number for tag, number in numbers.items() if number}


class Context:
    def __init__(self, device):
        self.handle = c.c_void_p()
        check(lib.pxf_context_create(c.byref(Options(device.encode())), c.byref(self.handle)))

    def load(self, path):
        check(lib.pxf_filter_load(self.handle, os.fsencode(path)))

    def wrap(self, desc, memory):
        planes, image = Planes(), c.c_uint64()
        for i, plane in enumerate(memory.planes):
            planes.data[i], planes.stride[i] = plane.ctypes.data, plane.strides[0]
        check(lib.pxf_image_wrap(self.handle, c.byref(desc), c.byref(planes), 0, c.byref(image)))
        return image.value

    def run(self, text, *pictures, layout="padded", into=None, **tags):
        """The chain's result, in the format `into` and with `tags` if those are given."""
        chain, result, count = c.c_uint64(), Desc(), len(pictures)
        descs = (Desc * count)(*(desc_of(p.format, p.size, p.tags) for p in pictures))
        memories, images = [Memory(p.format, *p.size, layout) for p in pictures], []
        try:
            check(lib.pxf_chain_create(self.handle, text.encode(), c.byref(chain)))
            check(lib.pxf_chain_output(self.handle, chain, descs, count, c.byref(result)))
            if into:
                result = desc_of(into, (result.width, result.height), tags)
            name = FORMATS[result.format - 1]
            for memory, picture in zip(memories, pictures, strict=True):
                memory.write(picture.codes)
            memories.append(Memory(name, result.width, result.height, layout))
            images += map(self.wrap, [*descs, result], memories)
            dst = c.c_uint64(images[-1])
            check(
                lib.pxf_chain_run_with(
                    self.handle, chain, (c.c_uint64 * count)(*images[:-1]), count, c.byref(dst)
                )
            )
            check(lib.pxf_image_describe(self.handle, dst, c.byref(result), None, None))
            return Picture(name, memories[-1].read(), tags_of(result))
        finally:
            lib.pxf_chain_destroy(self.handle, chain)
            for image in images:
                lib.pxf_image_destroy(self.handle, c.c_uint64(image))


@cache
def context(device):
    return Context(device)


def largest_difference(a, b):
    assert (a.format, a.size) == (b.format, b.size)
    return max(np.abs(one - other).max() for one, other in zip(a.codes, b.codes, strict=True))
