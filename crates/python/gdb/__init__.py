"""GDB's Python interface, as wavedbg provides it, with waves, lanes and dispatches added."""

from __future__ import annotations

import importlib as _importlib
import typing as _typing

# The first three are imported for the handlers that they register.
from . import _filters, _manage, _scripts
from . import events as events
from ._breakpoints import *
from ._commands import *
from ._constants import *
from ._errors import *
from ._events import *
from ._extensions import *
from ._frames import *
from ._functions import *
from ._gpu import *
from ._mi import *
from ._objfiles import *
from ._symbols import *
from ._threads import *
from ._types import *
from ._values import *

pretty_printers: list[_typing.Any] = []
type_printers: list[_typing.Any] = []
xmethods: list[_typing.Any] = []
frame_filters: dict[str, _typing.Any] = {}
#: Called with the prompt before it is shown; a string that it returns replaces the prompt.
prompt_hook: _typing.Callable[[str], str | None] | None = None

# Scripts and tracebacks say gdb.Value, not gdb._values.Value.
for _thing in list(globals().values()):
    if isinstance(_thing, type):
        _thing.__module__ = __name__

# Scripts use these without importing them, and they need all that is above.
for _name in ("FrameDecorator", "FrameIterator", "printing", "prompt", "types", "xmethod"):
    _importlib.import_module(f".{_name}", __name__)
