"""Contexts, which are made on first need and shared, and what happens to them at a fork."""

import os
import weakref
from typing import Literal, NamedTuple, Protocol

from . import _native

Path = str | os.PathLike[str]
HOST, EMULATOR = -1, -2
NO_TAGS = (0,) * 6

# A context for "calls" follows the caller from stream to stream. One for "files" stays on the default stream,
# where its decoders and encoders work. One for "order" only makes a stream wait for another.
Use = Literal["calls", "files", "order"]


class Restartable(Protocol):
    def _stop(self) -> None:
        """Drops whatever lives in a context; it is made again on the next call."""


_contexts: dict[tuple[str, int, Use], _native.Context] = {}
_restartable: weakref.WeakSet[Restartable] = weakref.WeakSet()


def shared_context(device: str | None, use: Use = "calls", threads: int = 0) -> _native.Context:
    device = str(device or os.environ.get("PIXFUSE_DEVICE") or "auto")
    key = (device, threads, use)
    if key not in _contexts:
        made = _native.Context(device, threads, False, use == "files")
        _contexts[key] = _contexts.setdefault((device_name(made.place), threads, use), made)
    return _contexts[key]


def device_name(place: int) -> str:
    return {HOST: "cpu", EMULATOR: "emulate"}.get(place, f"cuda:{place}")


def restart_after_fork(holder: Restartable) -> None:
    _restartable.add(holder)


def _after_fork() -> None:
    _contexts.clear()
    for holder in list(_restartable):
        holder._stop()


os.register_at_fork(after_in_child=_after_fork)


class Device(NamedTuple):
    """A device, or a part that one needs."""

    name: str
    usable: bool
    detail: str


def devices() -> list[Device]:
    """What was found, and what is missing. This starts CUDA, which a forked child then cannot use."""
    return [Device(*found) for found in _native.devices()]
