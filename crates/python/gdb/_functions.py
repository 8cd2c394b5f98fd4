"""Running commands, writing text, and the debugger's settings."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from . import _constants as c
from . import _link
from ._link import call

__all__ = [
    "current_language",
    "execute",
    "flush",
    "format_address",
    "host_charset",
    "parameter",
    "post_event",
    "set_parameter",
    "string_to_argv",
    "target_charset",
    "target_wide_charset",
    "with_parameter",
    "write",
]


def execute(command: str, from_tty: bool = False, to_string: bool = False) -> str | None:
    """Runs commands. With `to_string`, returns their output instead of showing it."""
    output: str = call("shell.execute", command, bool(from_tty), bool(to_string))
    return output if to_string else None


def write(text: str, stream: int = c.STDOUT) -> None:
    _link.write(text, stream != c.STDOUT)


def flush(stream: int = c.STDOUT) -> None:
    call("shell.flush")


def parameter(name: str) -> Any:
    """A setting's value; `None` for `auto` and `unlimited`."""
    return call("shell.parameter", name)


def setting_text(value: object, none: str) -> str:
    return (
        none
        if value is None
        else {True: "on", False: "off"}[value]
        if isinstance(value, bool)
        else str(value)
    )


def set_parameter(name: str, value: object) -> None:
    if name == "prompt":
        # `set` would drop the spaces at its end.
        call("shell.store_parameter", name, value)
    else:
        execute(f"set {name} {setting_text(value, 'unlimited')}", to_string=True)


@contextlib.contextmanager
def with_parameter(name: str, value: object) -> Iterator[None]:
    before = parameter(name)
    set_parameter(name, value)
    try:
        yield
    finally:
        set_parameter(name, before)


def post_event(work: Callable[[], object]) -> None:
    """From any thread: has the main thread call `work` when Python next hands control back."""
    if not callable(work):
        raise RuntimeError("Posted event is not callable")
    _link.posted.append(work)


def string_to_argv(text: str) -> list[str]:
    return list(call("shell.split", text))


def format_address(address: int, progspace: object = None, architecture: object = None) -> str:
    """Such as `0x1148 <main+4>`."""
    return str(call("symbol.format_address", int(address)))


def current_language() -> str:
    return str(call("shell.language"))


def host_charset() -> str:
    return "UTF-8"


def target_charset() -> str:
    return "UTF-8"


def target_wide_charset() -> str:
    return "UTF-32"
