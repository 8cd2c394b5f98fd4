"""Runs the user's code, and reports what it raises."""

from __future__ import annotations

import atexit
import code
import contextlib
import os
import sys
import traceback
from collections.abc import Iterator
from typing import Any

from . import _objfiles
from ._errors import GdbError, Quitting, error
from ._link import call, handler, write


def _globals() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


def _print_traceback(problem: BaseException) -> None:
    """Without the frames of this package, which stands in for a built-in module."""
    report = traceback.TracebackException.from_exception(problem)
    part: traceback.TracebackException | None = report
    while part:
        part.stack[:] = [frame for frame in part.stack if not _is_plumbing(frame.filename)]
        part = part.__cause__ or part.__context__
    write("".join(report.format()), is_error=True)


def _is_plumbing(filename: str) -> bool:
    return filename.startswith("<wavedbg>") or filename == contextlib.__file__


def report(problem: BaseException) -> None:
    """Shows an exception from a callback as `set python print-stack` says."""
    detail = call("shell.parameter", "python print-stack")
    if detail == "full":
        _print_traceback(problem)
    elif detail == "message":
        write(f"Python Exception {type(problem)}: {problem}\n", is_error=True)


@contextlib.contextmanager
def reporting() -> Iterator[None]:
    """For a callback whose failure is shown and then passed over."""
    try:
        yield
    except Exception as problem:
        report(problem)


@contextlib.contextmanager
def failing() -> Iterator[None]:
    """For a callback whose failure fails the command that led to it."""
    try:
        yield
    except SystemExit as request:
        _exit(request)
    except Exception as problem:
        if isinstance(problem, GdbError) and str(problem):
            raise
        report(problem)
        text = str(problem)
        raise error(
            f"Error occurred in Python: {text}" if text else "Error occurred in Python."
        ) from None


def _exit(request: SystemExit) -> None:
    if request.code is not None and not isinstance(request.code, int):
        write(f"{request.code}\n", is_error=True)
    call(
        "shell.exit",
        request.code if isinstance(request.code, int) else int(request.code is not None),
    )
    raise Quitting


def _run(source: str | bytes, filename: str, mode: str = "exec") -> None:
    try:
        exec(compile(source, filename, mode, dont_inherit=True), _globals())
    except SystemExit as request:
        _exit(request)
    except (Exception, KeyboardInterrupt) as problem:
        _print_traceback(problem)
        raise error("Error while executing Python code.") from None


_directory: str | None = None


def _follow(directory: str | None) -> None:
    """Goes where the debugger's `cd` went, but leaves a script's own `os.chdir` alone."""
    global _directory
    if directory and directory != _directory:
        os.chdir(directory)
        _directory = directory


@handler
def greet() -> None:
    """Shows that Python has started."""


@handler
def farewell() -> None:
    """Runs the exit functions while the debugger can still serve them."""
    atexit._run_exitfuncs()


@handler
def run_code(source: str, directory: str | None) -> None:
    _follow(directory)
    _run(source, "<string>")


@handler
def run_file(path: str, directory: str | None, objfile: str | None) -> None:
    _follow(directory)
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as problem:
        raise error(f"{path}: {problem.strerror}.") from None
    outer_file, outer_objfiles = _globals().get("__file__"), list(_objfiles._current)
    _globals()["__file__"] = path
    _objfiles._current += [_objfiles.Objfile._named(objfile)] if objfile else []
    try:
        _run(source, path)
    finally:
        _objfiles._current[:] = outer_objfiles
        _globals().pop("__file__", None)
        _globals().update({"__file__": outer_file} if outer_file else {})


@handler
def interact(source: str) -> None:
    if source:
        _run(f"{source}\n", "<string>", "single")
    else:
        with contextlib.suppress(SystemExit):
            code.interact(banner="", local=_globals(), exitmsg="")
