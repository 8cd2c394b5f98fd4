"""Finds and drives the pretty-printers, type printers and xmethods that scripts have registered."""

from __future__ import annotations

import contextlib
import itertools
import sys
from collections.abc import Iterator
from typing import Any

from . import _constants as c
from . import _objfiles
from ._errors import MemoryError, error
from ._link import handler, interests
from ._scripts import failing, report, reporting
from ._types import Type
from ._values import LazyString, Value, operand

__all__ = ["default_visualizer"]

_printers: dict[int, Any] = {}
_keys = itertools.count()


def owners() -> list[Any]:
    """All that can hold extensions, the most specific first."""
    return [*_objfiles._by_name.values(), _objfiles.current_progspace(), sys.modules["gdb"]]


def enabled(kind: str) -> Iterator[Any]:
    everything = (extension for owner in owners() for extension in getattr(owner, kind))
    return (extension for extension in everything if getattr(extension, "enabled", True))


def _reach(kind: str) -> str:
    """Tells the debugger which types are worth asking about."""
    modules = {type(one).__module__ for owner in owners() for one in getattr(owner, kind)}
    if not modules:
        return "none"
    return "standard_library" if all(name.startswith("libstdcxx.") for name in modules) else "all"


interests["printers"] = lambda: _reach("pretty_printers")
interests["type_printers"] = lambda: _reach("type_printers")
interests["xmethods"] = lambda: _reach("xmethods")


def default_visualizer(value: Value) -> Any:
    """The pretty-printer that `print` would use for the value, or `None`."""
    printers = (lookup(value) for lookup in enabled("pretty_printers"))
    return next((printer for printer in printers if printer is not None), None)


@handler
def find_printer(handle: int, type: list[Any], dropped: list[int]) -> tuple[int, bool] | None:
    for key in dropped:
        _printers.pop(key, None)
    with reporting():
        printer = default_visualizer(Value._of(handle, Type._of(type)))
        if printer is not None:
            key = next(_keys)
            _printers[key] = printer
            return key, hasattr(printer, "children")
    return None


@contextlib.contextmanager
def _printing() -> Iterator[None]:
    """Unreadable memory becomes `<error reading variable: ...>`; other failures are reported."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as problem:
        report(problem)


def _printed(thing: object) -> dict[str, Any]:
    if isinstance(thing, str):
        return {"text": thing}
    if isinstance(thing, LazyString):
        element = thing.type.strip_typedefs().target()._number
        length = None if thing.length < 0 else thing.length
        return {"lazy": {"address": thing._target, "element": element, "length": length}}
    return {"value": operand(thing)}


@handler
def printer_hint(key: int, _: None) -> str | None:
    with reporting():
        hint = getattr(_printers[key], "display_hint", lambda: None)()
        return hint if isinstance(hint, str) else None
    return None


@handler
def printer_summary(key: int, _: None) -> dict[str, Any] | None:
    with _printing():
        summary = getattr(_printers[key], "to_string", lambda: None)()
        return None if summary is None else _printed(summary)
    return None


@handler
def printer_children(key: int, limit: int) -> list[tuple[str, dict[str, Any]]]:
    # The values are kept until all are gathered, or their handles would be freed on the way.
    children: list[tuple[str, object]] = []
    with _printing():
        for name, child in itertools.islice(_printers[key].children(), limit):
            _printed(child)
            children.append((str(name), child))
    return [(name, _printed(child)) for name, child in children]


@handler
def name_type(type: list[Any]) -> str | None:
    from .types import apply_type_recognizers, get_type_recognizers

    with reporting():
        return apply_type_recognizers(get_type_recognizers(), Type._of(type))
    return None


def _workers(of: Type, name: str) -> list[Any]:
    workers = []
    for matcher in enabled("xmethods"):
        found = matcher.match(of, name)
        workers += (
            [] if found is None else list(found) if isinstance(found, (list, tuple)) else [found]
        )
    return workers


def _parameter_types(worker: Any) -> list[Type]:
    types = worker.get_arg_types()
    return [] if types is None else [types] if isinstance(types, Type) else list(types)


def _find_worker(this: Value, name: str, arguments: list[Value]) -> tuple[Any, Value] | None:
    """The best xmethod of the object's class or else of a base, and the object as that class."""
    of = this.type.strip_typedefs().unqualified()
    given = [argument.type for argument in arguments]
    fitting = [w for w in _workers(of, name) if len(_parameter_types(w)) == len(given)]
    if fitting:
        return max(fitting, key=lambda worker: _parameter_types(worker) == given), this
    bases = [f for f in of.fields() if f.is_base_class] if of.code == c.TYPE_CODE_STRUCT else []
    return next(filter(None, (_find_worker(this[base], name, arguments) for base in bases)), None)


@handler
def call_xmethod(name: str, handles: list[int]) -> object:
    """`None` if no xmethod applies, and `True` for one that returns nothing."""
    this, *arguments = map(Value._of, handles)
    with failing():
        found = _find_worker(this, name, arguments)
        if found is None:
            return None
        worker, this = found
        if this.address is None:
            raise error("Attempt to take address of value not located in memory.")
        result = worker(this.address, *arguments)
        return True if result is None else operand(result)
