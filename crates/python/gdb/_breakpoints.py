"""Breakpoints and watchpoints."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from . import _constants as c
from ._errors import error
from ._frames import Frame, newest_frame
from ._link import call, handler, interests
from ._scripts import reporting
from ._symbols import Symbol, Symtab
from ._threads import selected_thread
from ._values import Value

__all__ = ["Breakpoint", "BreakpointLocation", "FinishBreakpoint", "breakpoints", "rbreak"]

_ACCESS = {c.WP_WRITE: "Write", c.WP_READ: "Read", c.WP_ACCESS: "ReadWrite"}
_ONE_CONDITION = (
    "Only one stop condition allowed.  "
    "There is currently a {} stop condition defined for this breakpoint."
)
_objects: dict[int, Breakpoint] = {}
_with_stop_method: list[int] = []


def _fact(name: str) -> Any:
    return property(lambda self: self._facts()[name])


def _setting(name: str, kind: type | tuple[type, ...], wording: str) -> Any:
    def store(self: Breakpoint, value: object) -> None:
        if not isinstance(value, kind):
            raise TypeError(f"The value of `{name}' must be {wording}.")
        call(f"breakpoint.{name}", self._number, max(value, 0) if kind is int else value)  # type: ignore[call-overload]

    return property(lambda self: self._facts()[name], store)


def _location(spec: str | None, explicit: dict[str, object], qualified: bool) -> str:
    parts = {name: value for name, value in explicit.items() if value is not None}
    if not isinstance(parts.get("line", 0), (int, str)):
        raise RuntimeError("Line keyword should be an integer or a string.")
    if spec is not None and parts:
        raise TypeError(
            "Breakpoints specified with spec cannot have source, function, label or line defined."
        )
    if list(parts) == ["source"]:
        raise RuntimeError("Specifying a source must also include a line, label or function.")
    if spec is None and not parts:
        raise TypeError("Neither spec nor explicit location set.")
    quoted = {name: f"'{value}'" if " " in str(value) else value for name, value in parts.items()}
    text = spec or " ".join(f"-{name} {value}" for name, value in quoted.items())
    return f"-qualified {text}" if qualified and not text.lstrip().startswith("*") else text


class Breakpoint:
    """A breakpoint, watchpoint or catchpoint. A `stop` method decides whether a hit counts."""

    _number: int
    #: Stands in for the debugger's record while an event about a deleted breakpoint is handled.
    _snapshot: dict[str, Any] | None = None
    _is_hardware = False

    enabled: bool = _setting("enabled", bool, "a boolean")
    silent: bool = _setting("silent", bool, "a boolean")
    thread: int | None = _setting("thread", (int, type(None)), "an integer or None")
    ignore_count: int = _setting("ignore_count", int, "an integer")
    number: int = _fact("number")
    location: str | None = _fact("location")
    expression: str | None = _fact("expression")
    pending: bool = _fact("pending")
    temporary: bool = _fact("temporary")
    task = None

    def __init__(
        self,
        spec: str | None = None,
        type: int = c.BP_BREAKPOINT,
        wp_class: int = c.WP_WRITE,
        internal: bool = False,
        temporary: bool = False,
        source: str | None = None,
        function: str | None = None,
        label: str | None = None,
        line: int | str | None = None,
        qualified: bool = False,
    ) -> None:
        if type in (c.BP_BREAKPOINT, c.BP_HARDWARE_BREAKPOINT):
            explicit: dict[str, object] = dict(
                source=source, function=function, label=label, line=line
            )
            text, access = _location(spec, explicit, qualified), None
        elif type == c.BP_CATCHPOINT:
            raise error("BP_CATCHPOINT not supported")
        elif type != c.BP_WATCHPOINT or wp_class not in _ACCESS or spec is None:
            raise error("Do not understand breakpoint type to set.")
        else:
            text, access = spec, _ACCESS[wp_class]
        self._is_hardware = type == c.BP_HARDWARE_BREAKPOINT
        self._number = call("breakpoint.create", text, access, bool(internal), bool(temporary))
        _objects[self._number] = self
        if hasattr(self, "stop"):
            _with_stop_method.append(self._number)
        if not internal:
            call("breakpoint.mention", self._number)

    @staticmethod
    def _of(number: int) -> Breakpoint:
        if number not in _objects:
            _objects[number] = object.__new__(Breakpoint)
            _objects[number]._number = number
        return _objects[number]

    def _facts(self) -> dict[str, Any]:
        return self._snapshot or call("breakpoint.describe", self._number)

    def __setattr__(self, name: str, value: object) -> None:
        if name == "stop" and hasattr(self, "_number"):
            if self.condition:
                raise RuntimeError(_ONE_CONDITION.format("GDB"))
            _with_stop_method.append(self._number)
        super().__setattr__(name, value)

    @property
    def type(self) -> int:
        kind = "HARDWARE_BREAKPOINT" if self._is_hardware else self._facts()["type"]
        return c._constant(f"BP_{kind}")

    @property
    def visible(self) -> bool:
        return self.number > 0

    @property
    def condition(self) -> str | None:
        condition: str | None = self._facts()["condition"]
        return condition

    @condition.setter
    def condition(self, condition: str | None) -> None:
        if condition and hasattr(self, "stop"):
            raise error(_ONE_CONDITION.format("Python"))
        call("breakpoint.condition", self._number, condition or None)

    @property
    def commands(self) -> str | None:
        return "".join(f"{line}\n" for line in self._facts()["commands"]) or None

    @commands.setter
    def commands(self, text: str) -> None:
        call("breakpoint.commands", self._number, [line.strip() for line in text.splitlines()])

    @property
    def hit_count(self) -> int:
        return int(self._facts()["hit_count"])

    @hit_count.setter
    def hit_count(self, count: int) -> None:
        if count != 0:
            raise AttributeError("The value of `hit_count' must be zero.")
        call("breakpoint.reset_hit_count", self._number)

    @property
    def locations(self) -> list[BreakpointLocation]:
        described = enumerate(self._facts()["locations"], 1)
        return [BreakpointLocation(self, position, facts) for position, facts in described]

    def is_valid(self) -> bool:
        try:
            return bool(self._facts())
        except RuntimeError:
            return False

    def delete(self) -> None:
        call("breakpoint.delete", self._number)


class BreakpointLocation:
    """One of the addresses at which a breakpoint is set."""

    def __init__(self, owner: Breakpoint, position: int, facts: dict[str, Any]) -> None:
        self.owner, self._position = owner, position
        self.address: int = facts["address"]
        self.function: str | None = facts["function"]
        self.fullname: str | None = facts["fullname"]
        self.source: tuple[str, int] | None = facts["source"] and tuple(facts["source"])
        self.thread_groups = [1]

    @property
    def enabled(self) -> bool:
        return bool(self.owner._facts()["locations"][self._position - 1]["enabled"])

    @enabled.setter
    def enabled(self, enabled: bool) -> None:
        call("breakpoint.enable_location", self.owner._number, self._position, bool(enabled))


class FinishBreakpoint(Breakpoint):
    """Is hit once, when a frame returns. `out_of_scope` is called if the frame goes another way."""

    #: Set when it is hit, if the function has debug information and returns something.
    return_value: Value | None = None

    def __init__(self, frame: Frame | None = None, internal: bool = False) -> None:
        frame = frame or newest_frame()
        caller, thread = frame.older(), selected_thread()
        if caller is None or thread is None:
            raise ValueError('"FinishBreakpoint" not meaningful in the outermost frame.')
        if caller.type() == c.DUMMY_FRAME:
            raise ValueError('"FinishBreakpoint" cannot be set on a dummy frame.')
        self._frame, self._caller, self._function = frame, caller, frame.function()
        super().__init__(f"*{caller.pc():#x}", internal=internal, temporary=True)
        self.thread = thread.num
        _with_stop_method.append(self._number)
        finishing.append(self)

    def _has_returned(self) -> bool:
        """Another call of a recursive function returns to the same address."""
        if self._frame.is_valid() or not self._caller.is_valid():
            return False
        finishing.remove(self)
        handle = self._function and call("frame.returned", self._function._handle)
        self.return_value = Value._of(handle) if handle else None
        return True


#: Those whose frames have yet to return.
finishing: list[FinishBreakpoint] = []


def drop_lost_finishes() -> None:
    for breakpoint in [one for one in finishing if not (one.is_valid() and one._frame.is_valid())]:
        finishing.remove(breakpoint)
        if breakpoint.is_valid():
            with reporting():
                getattr(breakpoint, "out_of_scope", lambda: None)()
            breakpoint.delete()


def breakpoints() -> tuple[Breakpoint, ...]:
    """The user's, and the internal ones that scripts made."""
    internal = [one for number, one in _objects.items() if number < 0 and one.is_valid()]
    return (*map(Breakpoint._of, call("breakpoint.all")), *internal)


def rbreak(
    regex: str, minsyms: bool = False, throttle: int = 0, symtabs: Iterable[Symtab] | None = None
) -> list[Breakpoint]:
    """A breakpoint on each function with debug information whose name matches."""
    wanted = None if symtabs is None else {symtab.fullname() for symtab in symtabs}
    functions = map(Symbol, call("symbol.functions", regex))
    locations = [
        f"{function.symtab.filename}:'{function.name}'"
        for function in functions
        if function.symtab and (wanted is None or function.symtab.fullname() in wanted)
    ]
    if 0 < throttle < len(locations):
        raise RuntimeError("Number of breakpoints exceeds throttled maximum.")
    return [Breakpoint(location) for location in locations]


@contextlib.contextmanager
def as_described(descriptions: list[dict[str, Any]]) -> Iterator[list[Breakpoint]]:
    """The breakpoints of an event, valid for its length even if they have been deleted."""
    objects = [Breakpoint._of(facts["number"]) for facts in descriptions]
    for breakpoint, facts in zip(objects, descriptions):
        breakpoint._snapshot = None if breakpoint.is_valid() else facts
    try:
        yield objects
    finally:
        for breakpoint in objects:
            breakpoint._snapshot = None


@handler
def should_stop(number: int) -> bool:
    breakpoint = _objects[number]
    if isinstance(breakpoint, FinishBreakpoint):
        if breakpoint not in finishing or not breakpoint._has_returned():
            return False
    with reporting():
        return bool(getattr(breakpoint, "stop", lambda: True)())
    return True


interests["stops"] = _with_stop_method.copy
