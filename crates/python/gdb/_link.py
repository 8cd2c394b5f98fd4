"""Calls to and from the debugger: one line of JSON each way, nested to any depth."""

from __future__ import annotations

import builtins
import io
import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import IO, Any, TypeVar

from . import _errors

_Handler = TypeVar("_Handler", bound=Callable[..., Any])

# The requests that may make the debugger look at what scripts have registered.
_REENTRANT = {"shell.execute", "value.evaluate", "value.format", "value.call", "thread.evaluate"}

_handlers: dict[str, Callable[..., Any]] = {}
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_reader: IO[bytes]
_told: dict[str, Any] = {}
_is_talking = False
_was_interrupted = False
# Whether each piece goes to the error stream, and its text.
_unwritten: list[tuple[bool, str]] = []

#: Handles whose objects are gone.
freed: list[int] = []
#: Each says what scripts have registered of one kind.
interests: dict[str, Callable[[], Any]] = {}
#: Callables to run when the current call from the debugger ends.
posted: list[Callable[[], object]] = []


def handler(function: _Handler) -> _Handler:
    """Lets the debugger call the function by its name."""
    _handlers[function.__name__] = function
    return function


class Handle:
    """An object that the debugger holds for as long as this one lives."""

    _handle: int

    def __del__(self, free: Callable[[int], None] = freed.append) -> None:
        if hasattr(self, "_handle"):
            free(self._handle)


def _send(message: dict[str, Any], with_interests: bool) -> None:
    global _told
    if with_interests:
        current = {name: interest() for name, interest in interests.items()}
        if current != _told:
            message["interests"] = _told = current
    # The debugger has yet to read the handles in a result, so those stay until the next call.
    if freed and "call" in message:
        message["free"] = [freed.pop() for _ in range(len(freed))]
    data = memoryview(_encode(message).encode("utf-8", "replace") + b"\n")
    while data:
        data = data[os.write(_reader.fileno(), data) :]


def _answer(name: str, arguments: list[Any]) -> dict[str, Any]:
    global _is_talking
    try:
        try:
            _is_talking = False
            try:
                return {"data": _handlers[name](*arguments)}
            finally:
                while posted:
                    posted.pop(0)()
                flush()
        finally:
            _is_talking = True
    except _errors.Quitting:
        return {}
    except BaseException as problem:
        return {"raise": [type(problem).__name__, str(problem)]}


def _await_reply() -> dict[str, Any]:
    while line := _reader.readline():
        message: dict[str, Any] = json.loads(line)
        if "call" not in message:
            return message
        _send(_answer(message["call"], message["data"]), True)
    raise SystemExit


def call(name: str, *arguments: object) -> Any:
    """Asks the debugger, serving whatever it asks in the meantime."""
    global _is_talking, _was_interrupted
    if threading.current_thread() is not threading.main_thread():
        raise RuntimeError("Only the main thread may use gdb; see gdb.post_event.")
    if _unwritten and name != "shell.write":
        flush()
    _is_talking = True
    try:
        _send({"call": name, "data": arguments}, name in _REENTRANT)
        reply = _await_reply()
    finally:
        _is_talking = False
    if _was_interrupted:
        _was_interrupted = False
        raise KeyboardInterrupt
    if "raise" in reply:
        kind, text = reply["raise"]
        raise (getattr(_errors, kind, None) or getattr(builtins, kind))(text)
    return reply["data"]


def write(text: str, is_error: bool = False) -> None:
    if _unwritten and _unwritten[-1][0] == is_error:
        text = _unwritten.pop()[1] + text
    _unwritten.append((is_error, text))
    if text.endswith("\n"):
        flush()


def flush() -> None:
    while _unwritten and threading.current_thread() is threading.main_thread():
        call("shell.write", *_unwritten.pop(0))


class _Output(io.TextIOBase):
    """Goes through the debugger, so that it is paged, logged and captured like the rest."""

    encoding = "utf-8"

    def __init__(self, is_error: bool) -> None:
        self._is_error = is_error

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        write(text, self._is_error)
        return len(text)

    def writable(self) -> bool:
        return True

    def flush(self) -> None:
        if _unwritten and not _is_talking:
            flush()

    def close(self) -> None:
        pass


class _Input(io.TextIOBase):
    def readline(self, _size: int = -1) -> str:  # type: ignore[override]
        prompt = _unwritten.pop()[1] if _unwritten else ""
        line = call("shell.read_line", prompt)
        return "" if line is None else f"{line}\n"


def _interrupt(_signal: int, _frame: object) -> None:
    """An exception in the middle of a message would put the two sides out of step."""
    global _was_interrupted
    if not _is_talking:
        raise KeyboardInterrupt
    _was_interrupted = True


def serve_forever(reader: IO[bytes]) -> None:
    global _reader, _is_talking
    _reader, _is_talking = reader, True
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    sys.stdin, sys.stdout, sys.stderr = _Input(), _Output(False), _Output(True)
    try:
        _await_reply()
    finally:
        sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
