"""GDB's Python interface, as wavedbg provides it, with waves, lanes and dispatches added."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import _manage, _scripts, events
from ._breakpoints import (Breakpoint, BreakpointLocation, FinishBreakpoint, breakpoints)
from ._commands import (Command, Function, Parameter)
from ._constants import (TYPE_CODE_PTR, TYPE_CODE_ARRAY, TYPE_CODE_STRUCT, TYPE_CODE_UNION, TYPE_CODE_ENUM, TYPE_CODE_FLAGS, TYPE_CODE_FUNC, TYPE_CODE_INT, TYPE_CODE_FLT, TYPE_CODE_VOID, TYPE_CODE_SET, TYPE_CODE_RANGE, TYPE_CODE_STRING, TYPE_CODE_ERROR, TYPE_CODE_METHOD, TYPE_CODE_METHODPTR, TYPE_CODE_MEMBERPTR, TYPE_CODE_REF, TYPE_CODE_RVALUE_REF, TYPE_CODE_CHAR, TYPE_CODE_BOOL, TYPE_CODE_COMPLEX, TYPE_CODE_TYPEDEF, TYPE_CODE_NAMESPACE, TYPE_CODE_DECFLOAT, TYPE_CODE_MODULE, TYPE_CODE_INTERNAL_FUNCTION, TYPE_CODE_XMETHOD, COMMAND_NONE, COMMAND_RUNNING, COMMAND_DATA, COMMAND_STACK, COMMAND_FILES, COMMAND_SUPPORT, COMMAND_STATUS, COMMAND_BREAKPOINTS, COMMAND_TRACEPOINTS, COMMAND_OBSCURE, COMMAND_MAINTENANCE, COMMAND_USER, COMMAND_TUI, COMPLETE_NONE, COMPLETE_FILENAME, COMPLETE_LOCATION, COMPLETE_COMMAND, COMPLETE_SYMBOL, COMPLETE_EXPRESSION, PARAM_BOOLEAN, PARAM_AUTO_BOOLEAN, PARAM_UINTEGER, PARAM_INTEGER, PARAM_STRING, PARAM_STRING_NOESCAPE, PARAM_OPTIONAL_FILENAME, PARAM_FILENAME, PARAM_ZINTEGER, PARAM_ZUINTEGER, PARAM_ZUINTEGER_UNLIMITED, PARAM_ENUM, BP_NONE, BP_BREAKPOINT, BP_HARDWARE_BREAKPOINT, BP_WATCHPOINT, BP_HARDWARE_WATCHPOINT, BP_READ_WATCHPOINT, BP_ACCESS_WATCHPOINT, BP_CATCHPOINT, WP_WRITE, WP_READ, WP_ACCESS, FRAME_UNWIND_NO_REASON, FRAME_UNWIND_NULL_ID, FRAME_UNWIND_OUTERMOST, FRAME_UNWIND_UNAVAILABLE, FRAME_UNWIND_INNER_ID, FRAME_UNWIND_SAME_ID, FRAME_UNWIND_NO_SAVED_PC, FRAME_UNWIND_MEMORY_ERROR, SYMBOL_LOC_UNDEF, SYMBOL_LOC_CONST, SYMBOL_LOC_STATIC, SYMBOL_LOC_REGISTER, SYMBOL_LOC_ARG, SYMBOL_LOC_REF_ARG, SYMBOL_LOC_REGPARM_ADDR, SYMBOL_LOC_LOCAL, SYMBOL_LOC_TYPEDEF, SYMBOL_LOC_LABEL, SYMBOL_LOC_BLOCK, SYMBOL_LOC_CONST_BYTES, SYMBOL_LOC_UNRESOLVED, SYMBOL_LOC_OPTIMIZED_OUT, SYMBOL_LOC_COMPUTED, NORMAL_FRAME, DUMMY_FRAME, INLINE_FRAME, TAILCALL_FRAME, SIGTRAMP_FRAME, ARCH_FRAME, SENTINEL_FRAME, SYMBOL_UNDEF_DOMAIN, SYMBOL_VAR_DOMAIN, SYMBOL_STRUCT_DOMAIN, SYMBOL_MODULE_DOMAIN, SYMBOL_LABEL_DOMAIN, STDOUT, STDERR, STDLOG, HOST_CONFIG, TARGET_CONFIG, VERSION)
from ._errors import (GdbError, MemoryError, error)
from ._events import (BreakpointEvent, ContinueEvent, Event, EventRegistry, ExitedEvent, FreeObjFileEvent, GdbExitingEvent, MemoryChangedEvent, NewObjFileEvent, NewThreadEvent, RegisterChangedEvent, SignalEvent, StopEvent, ThreadEvent, ThreadExitedEvent)
from ._extensions import (default_visualizer)
from ._frames import (Architecture, Frame, RegisterDescriptor, frame_stop_reason_string, newest_frame, selected_frame)
from ._functions import (current_language, execute, flush, format_address, host_charset, parameter, post_event, set_parameter, string_to_argv, target_charset, target_wide_charset, with_parameter, write)
from ._gpu import (Dispatch, Lane, Wave, dispatches, lane_values, selected_lane, selected_wave, waves)
from ._objfiles import (Objfile, Progspace, current_objfile, current_progspace, lookup_objfile, objfiles, progspaces, solib_name)
from ._symbols import (Block, LineTable, LineTableEntry, Symbol, Symtab, Symtab_and_line, block_for_pc, decode_line, find_pc_line, lookup_global_symbol, lookup_static_symbol, lookup_static_symbols, lookup_symbol)
from ._threads import (Inferior, InferiorThread, inferiors, selected_inferior, selected_thread)
from ._types import (Field, Type, lookup_type)
from ._values import (LazyString, Value, add_history, convenience_variable, history, history_count, parse_and_eval, set_convenience_variable)

pretty_printers: list[Any] = []
type_printers: list[Any] = []
xmethods: list[Any] = []
#: Called with the prompt before it is shown; a string that it returns replaces the prompt.
prompt_hook: Callable[[str], str | None] | None = None

# These two are imported for the handlers that they register.
del _manage, _scripts

_public = [name for name in dir() if not name.startswith("_") and name not in ("annotations", "Any", "Callable")]

for _name in _public:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
