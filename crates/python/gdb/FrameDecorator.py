"""What a frame filter takes and gives: frames, each wrapped in what to show for it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from . import _constants as c
from ._frames import Frame
from ._objfiles import solib_name
from ._symbols import Symbol


class SymValueWrapper:
    """A variable to show. Without a value, the symbol's own is read from the frame."""

    def __init__(self, symbol: Symbol | str, value: object) -> None:
        self.sym, self.val = symbol, value

    def symbol(self) -> Symbol | str:
        return self.sym

    def value(self) -> object:
        return self.val


class _Plain(NamedTuple):
    """The answers for a frame that nothing has decorated yet."""

    frame: Frame

    def inferior_frame(self) -> Frame:
        return self.frame

    def elided(self) -> None:
        return None

    def function(self) -> str | int:
        special = {
            c.DUMMY_FRAME: "<function called from gdb>",
            c.SIGTRAMP_FRAME: "<signal handler called>",
        }
        name = special.get(self.frame.type()) or self.frame.function() or self.frame.name()
        return str(name) if name else self.frame.pc()

    def address(self) -> int:
        return self.frame.pc()

    def filename(self) -> str | None:
        file = self.frame.find_sal().symtab
        return file.filename if file else solib_name(self.frame.pc())

    def line(self) -> int | None:
        return self.frame.find_sal().line or None

    def _variables(self, which: str) -> list[SymValueWrapper] | None:
        if self.line() is None:
            return None
        return [SymValueWrapper(Symbol(facts), None) for facts in self.frame._ask(which)]

    def frame_args(self) -> list[SymValueWrapper] | None:
        return self._variables("arguments")

    def frame_locals(self) -> list[SymValueWrapper] | None:
        return self._variables("locals")


class FrameDecorator:
    """Wraps a frame or another decorator, and passes on whatever a subclass does not override."""

    def __init__(self, base: Any) -> None:
        self._base = base

    def _pass_on(self, question: str) -> Any:
        inner: Any = _Plain(self._base) if isinstance(self._base, Frame) else self._base
        if not hasattr(inner, question):
            inner = _Plain(inner.inferior_frame())
        return getattr(inner, question)()

    def inferior_frame(self) -> Frame:
        frame: Frame = self._pass_on("inferior_frame")
        return frame

    def elided(self) -> Iterable[FrameDecorator] | None:
        """The frames to show indented under this one."""
        frames: Iterable[FrameDecorator] | None = self._pass_on("elided")
        return frames

    def function(self) -> str | int | None:
        """A name, or an address whose symbol is the name."""
        function: str | int | None = self._pass_on("function")
        return function

    def address(self) -> int | None:
        address: int | None = self._pass_on("address")
        return address

    def filename(self) -> str | None:
        name: str | None = self._pass_on("filename")
        return name

    def line(self) -> int | None:
        line: int | None = self._pass_on("line")
        return line

    def frame_args(self) -> Iterable[SymValueWrapper] | None:
        arguments: Iterable[SymValueWrapper] | None = self._pass_on("frame_args")
        return arguments

    def frame_locals(self) -> Iterable[SymValueWrapper] | None:
        variables: Iterable[SymValueWrapper] | None = self._pass_on("frame_locals")
        return variables
