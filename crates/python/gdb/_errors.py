"""The exceptions of the `gdb` module."""

__all__ = ["GdbError", "MemoryError", "error"]


class error(RuntimeError):
    """The debugger could not do what was asked."""


class MemoryError(error):
    """The program's memory could not be read or written."""


class GdbError(Exception):
    """Raise this in a command to fail with a message and no traceback."""


class Quitting(BaseException):
    """Unwinds a script that has told the debugger to quit."""
