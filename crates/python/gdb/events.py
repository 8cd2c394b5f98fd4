"""The registries to which scripts connect their listeners."""

from __future__ import annotations

from collections.abc import Callable

from . import _events as e
from ._breakpoints import Breakpoint

stop: e.EventRegistry[Callable[[e.StopEvent], object]] = e.EventRegistry("stop")
cont: e.EventRegistry[Callable[[e.ContinueEvent], object]] = e.EventRegistry("cont")
exited: e.EventRegistry[Callable[[e.ExitedEvent], object]] = e.EventRegistry("exited")
new_thread: e.EventRegistry[Callable[[e.NewThreadEvent], object]] = e.EventRegistry("new_thread")
thread_exited: e.EventRegistry[Callable[[e.ThreadExitedEvent], object]] = e.EventRegistry(
    "thread_exited"
)
new_objfile: e.EventRegistry[Callable[[e.NewObjFileEvent], object]] = e.EventRegistry("new_objfile")
free_objfile: e.EventRegistry[Callable[[e.FreeObjFileEvent], object]] = e.EventRegistry(
    "free_objfile"
)
memory_changed: e.EventRegistry[Callable[[e.MemoryChangedEvent], object]] = e.EventRegistry(
    "memory_changed"
)
register_changed: e.EventRegistry[Callable[[e.RegisterChangedEvent], object]] = e.EventRegistry(
    "register_changed"
)
breakpoint_created: e.EventRegistry[Callable[[Breakpoint], object]] = e.EventRegistry(
    "breakpoint_created"
)
breakpoint_modified: e.EventRegistry[Callable[[Breakpoint], object]] = e.EventRegistry(
    "breakpoint_modified"
)
breakpoint_deleted: e.EventRegistry[Callable[[Breakpoint], object]] = e.EventRegistry(
    "breakpoint_deleted"
)
inferior_call: e.EventRegistry[Callable[[e.Event], object]] = e.EventRegistry("inferior_call")
before_prompt: e.EventRegistry[Callable[[], object]] = e.EventRegistry("before_prompt")
gdb_exiting: e.EventRegistry[Callable[[e.GdbExitingEvent], object]] = e.EventRegistry("gdb_exiting")
clear_objfiles: e.EventRegistry[Callable[[e.ClearObjFilesEvent], object]] = e.EventRegistry(
    "clear_objfiles"
)
# There is always exactly one inferior, so these two never fire.
new_inferior: e.EventRegistry[Callable[[e.Event], object]] = e.EventRegistry("new_inferior")
inferior_deleted: e.EventRegistry[Callable[[e.Event], object]] = e.EventRegistry("inferior_deleted")
