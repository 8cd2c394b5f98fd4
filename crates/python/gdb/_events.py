"""Event objects, and the registries that hand them to scripts."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from . import _breakpoints
from ._breakpoints import Breakpoint
from ._frames import Frame, selected_frame
from ._functions import parameter, set_parameter
from ._link import handler, interests
from ._objfiles import Objfile, Progspace, current_progspace
from ._scripts import reporting
from ._threads import Inferior, InferiorThread, selected_inferior

__all__ = [
    "BreakpointEvent",
    "ClearObjFilesEvent",
    "ContinueEvent",
    "Event",
    "EventRegistry",
    "ExitedEvent",
    "FreeObjFileEvent",
    "GdbExitingEvent",
    "InferiorCallPostEvent",
    "InferiorCallPreEvent",
    "MemoryChangedEvent",
    "NewObjFileEvent",
    "NewThreadEvent",
    "RegisterChangedEvent",
    "SignalEvent",
    "StopEvent",
    "ThreadEvent",
    "ThreadExitedEvent",
]

_Listener = TypeVar("_Listener", bound=Callable[..., object])


class EventRegistry(Generic[_Listener]):
    """The functions to call when one kind of thing happens."""

    def __init__(self, name: str) -> None:
        self._listeners: list[_Listener] = []
        _registries[name] = self

    def connect(self, listener: _Listener) -> None:
        if not callable(listener):
            raise RuntimeError("Function is not callable")
        self._listeners.append(listener)

    def disconnect(self, listener: _Listener) -> None:
        if listener in self._listeners:
            self._listeners.remove(listener)

    def _emit(self, *event: object) -> None:
        for listener in list(self._listeners):
            with reporting():
                listener(*event)


_registries: dict[str, EventRegistry[Any]] = {}


class Event:
    def __init__(self, **attributes: object) -> None:
        vars(self).update(attributes)


class ThreadEvent(Event):
    #: `None` when the event is about all threads.
    inferior_thread: InferiorThread | None = None


class ContinueEvent(ThreadEvent):
    """The program is about to run."""


class NewThreadEvent(ThreadEvent):
    """A thread began, or a wave was first seen."""


class ThreadExitedEvent(ThreadEvent):
    """A thread or wave has ended."""


class StopEvent(ThreadEvent):
    """The program has stopped."""


class SignalEvent(StopEvent):
    stop_signal: str


class BreakpointEvent(StopEvent):
    breakpoints: list[Breakpoint]
    breakpoint: Breakpoint
    #: On a wave, the lanes that hit it.
    lanes: list[int] | None


class ExitedEvent(Event):
    inferior: Inferior
    #: Absent if the program did not exit by itself.
    exit_code: int


class NewObjFileEvent(Event):
    new_objfile: Objfile


class FreeObjFileEvent(Event):
    objfile: Objfile


class ClearObjFilesEvent(Event):
    progspace: Progspace


class InferiorCallPreEvent(Event):
    """An expression has begun to call a function of the host."""

    ptid: tuple[int, ...]
    address: int


class InferiorCallPostEvent(Event):
    """That call is over."""

    ptid: tuple[int, ...]
    address: int


class MemoryChangedEvent(Event):
    address: int
    length: int


class RegisterChangedEvent(Event):
    frame: Frame
    #: Its position in `Architecture.registers`.
    regnum: int


class GdbExitingEvent(Event):
    exit_code: int


def _stop_event(facts: dict[str, Any], hit: list[Breakpoint]) -> StopEvent:
    thread = facts["thread"] and InferiorThread._of(facts["thread"])
    if hit:
        return BreakpointEvent(
            inferior_thread=thread, breakpoints=hit, breakpoint=hit[0], lanes=facts["lanes"]
        )
    if facts["signal"]:
        return SignalEvent(inferior_thread=thread, stop_signal=facts["signal"])
    return StopEvent(inferior_thread=thread)


def _register_event(name: str) -> Event:
    frame = selected_frame()
    names = [register.name for register in frame.architecture().registers()]
    return RegisterChangedEvent(frame=frame, regnum=names.index(name) if name in names else -1)


def _call_event(facts: dict[str, Any]) -> Event:
    kind = InferiorCallPostEvent if facts["is_over"] else InferiorCallPreEvent
    return kind(ptid=InferiorThread._of(facts["thread"]).ptid, address=facts["function"])


def _exited_event(status: int | None) -> Event:
    known = {} if status is None else {"exit_code": status}
    return ExitedEvent(inferior=selected_inferior(), **known)


_SIMPLE: dict[str, Callable[[Any], Event]] = {
    "cont": lambda _: ContinueEvent(),
    "exited": _exited_event,
    "new_thread": lambda facts: NewThreadEvent(inferior_thread=InferiorThread._of(facts)),
    "thread_exited": lambda facts: ThreadExitedEvent(inferior_thread=InferiorThread._of(facts)),
    "new_objfile": lambda name: NewObjFileEvent(new_objfile=Objfile._named(name)),
    "free_objfile": lambda name: FreeObjFileEvent(objfile=Objfile._named(name)),
    "clear_objfiles": lambda _: ClearObjFilesEvent(progspace=current_progspace()),
    "memory_changed": lambda facts: MemoryChangedEvent(address=facts[0], length=facts[1]),
    "inferior_call": _call_event,
    "register_changed": _register_event,
    "gdb_exiting": lambda status: GdbExitingEvent(exit_code=status),
}


def _prompt_hook() -> Any:
    return sys.modules["gdb"].prompt_hook


@handler
def extend_prompt(template: str) -> None:
    from .prompt import substitute_prompt

    hook = (lambda _: substitute_prompt(template)) if template else None
    vars(sys.modules["gdb"])["prompt_hook"] = hook


@handler
def emit(name: str, facts: Any) -> None:
    registry = _registries[name]
    if name in ("stop", "exited"):
        _breakpoints.drop_lost_finishes()
    if name in _SIMPLE:
        registry._emit(_SIMPLE[name](facts))
    elif name == "stop":
        with _breakpoints.as_described(facts["breakpoints"]) as hit:
            registry._emit(_stop_event(facts, hit))
    elif name == "before_prompt":
        registry._emit()
        with reporting():
            prompt = _prompt_hook() and _prompt_hook()(parameter("prompt"))
            if prompt is not None:
                set_parameter("prompt", prompt)
    else:
        with _breakpoints.as_described([facts]) as (breakpoint,):
            registry._emit(breakpoint)


def _wanted() -> list[str]:
    names = [name for name, registry in _registries.items() if registry._listeners]
    names += ["before_prompt"] if _prompt_hook() else []
    return names + (["stop", "exited"] if _breakpoints.finishing else [])


interests["events"] = _wanted
