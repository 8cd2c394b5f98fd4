"""Runs the stack through the frame filters that scripts have registered, and manages those."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Iterable
from typing import Any

from ._errors import error
from ._extensions import owners
from ._frames import Frame
from ._link import handler, interests, write
from ._manage import owner_names
from ._objfiles import Objfile
from ._scripts import reporting
from ._symbols import Symbol
from ._values import operand
from .FrameDecorator import FrameDecorator
from .FrameIterator import FrameIterator


def _priority(one: object) -> int:
    return int(getattr(one, "priority", 0))


def _is_enabled(one: object) -> bool:
    return bool(getattr(one, "enabled", False))


def _enabled() -> list[Any]:
    """In the order in which they run."""
    everything = (one for owner in reversed(owners()) for one in owner.frame_filters.values())
    return sorted(filter(_is_enabled, everything), key=_priority, reverse=True)


interests["frame_filters"] = lambda: any(
    _is_enabled(one) for owner in owners() for one in owner.frame_filters.values()
)


def _answer(thing: object, question: str) -> Any:
    """A decorator need not derive from `FrameDecorator`, and may leave methods out."""
    return getattr(thing, question, lambda: None)()


class _Describer:
    """Turns decorators into plain data. One that fails is reported, and its frame shown plain."""

    def __init__(self, questions: list[str]) -> None:
        self._questions = questions
        # A handle is freed with its object, which the decorator may have made just for us.
        self._kept: list[object] = []

    def frames(self, decorators: Iterable[Any]) -> list[dict[str, Any]]:
        described = []
        for decorator in decorators:
            with reporting():
                try:
                    described.append(self._frame(decorator))
                except Exception:
                    described.append(self._frame(FrameDecorator(decorator.inferior_frame())))
                    raise
        return described

    def _frame(self, decorator: Any) -> dict[str, Any]:
        frame = decorator.inferior_frame()
        self._kept.append(frame)
        function = _answer(decorator, "function")
        address, line = _answer(decorator, "address"), _answer(decorator, "line")
        file = _answer(decorator, "filename")
        if not isinstance(function, (str, int, type(None))):
            raise RuntimeError("FrameDecorator.function: expecting a String, integer or None.")
        return {
            "frame": frame._handle,
            "function": function,
            "address": None if address is None else int(address) % 2**64,
            "file": None if file is None else str(file),
            "line": None if line is None else int(line),
            **{
                question: [self._variable(one) for one in _answer(decorator, question) or []]
                for question in self._questions
            },
            "elided": self.frames(_answer(decorator, "elided") or []),
        }

    def _variable(self, variable: Any) -> dict[str, Any]:
        symbol, value = variable.symbol(), _answer(variable, "value")
        self._kept += [symbol, value]
        if value is not None:
            return {"name": str(symbol), "value": operand(value)}
        if not isinstance(symbol, Symbol):
            raise RuntimeError(f"No value is given for {symbol}, which is no gdb.Symbol.")
        return {"symbol": symbol._handle}


@handler
def filter_frames(first: list[Any], skip: int, count: int | None, questions: list[str]) -> object:
    """A negative `skip` counts from the outermost frame. `None` if a filter fails."""
    with reporting():
        frames: Iterable[Any] = map(FrameDecorator, FrameIterator(Frame(first)))
        for one in _enabled():
            frames = one.filter(frames)
        if skip < 0:
            frames, skip = collections.deque(frames, -skip), 0
        chosen = itertools.islice(frames, skip, None if count is None else skip + count)
        return _Describer(questions).frames(chosen)
    return None


def _registry(name: str) -> dict[str, Any]:
    for owner in owners():
        if name == owner_names(owner)[0]:
            filters: dict[str, Any] = owner.frame_filters
            return filters
    raise error(f"Cannot find frame-filter dictionary for '{name}'")


def _named(registry: str, name: str) -> Any:
    if name not in _registry(registry):
        raise error(f"frame-filter '{name}' not found.")
    return _registry(registry)[name]


@handler
def list_filters() -> None:
    tables = []
    for owner in reversed(owners()):
        filters = sorted(owner.frame_filters.items(), key=lambda pair: -_priority(pair[1]))
        rows = [
            f"  {_priority(one):<8}  {'Yes' if _is_enabled(one) else 'No':<7}  {name}\n"
            for name, one in filters
        ]
        if rows:
            heading = f"{owner_names(owner)[1]} frame-filters:\n  Priority  Enabled  Name\n"
            tables += [heading, *rows, "" if isinstance(owner, Objfile) else "\n"]
    write("".join(tables) or "No frame filters.\n")


@handler
def enable_filters(registry: str, name: str | None, is_enabled: bool) -> None:
    everything = [one for owner in owners() for one in owner.frame_filters.values()]
    for one in everything if name is None else [_named(registry, name)]:
        one.enabled = is_enabled


@handler
def filter_priority(registry: str, name: str, priority: int | None) -> int:
    if priority is not None:
        _named(registry, name).priority = priority
    return _priority(_named(registry, name))
