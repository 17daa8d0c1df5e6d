"""The library's errors. A wrong array raises a plain TypeError or ValueError."""


class Error(Exception):
    """The base of those below. Raised itself for what this build or device cannot do."""


class ArgumentError(Error, ValueError):
    """A wrong argument, a kernel's included, or one past a limit."""


class ChainError(Error, ValueError):
    """A chain's text, or one of its options, is wrong."""


class OutOfMemoryError(Error, MemoryError):
    """On the host or the device."""


class DeviceError(Error):
    """The device is missing, or refused a call."""


class CompileError(Error):
    """Source did not compile or link, or a binary did not load."""


class KernelError(Error):
    """A kernel faulted."""


class FileError(Error, OSError):
    """A file is missing, damaged or cannot be written."""
