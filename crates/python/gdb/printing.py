"""Helps to write and register pretty-printers."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import gdb

from .types import get_basic_type


class SubPrettyPrinter:
    """A part of a printer that can be enabled and disabled by name."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.enabled = True


class PrettyPrinter:
    """Called with a value, a subclass returns an object that prints it, or `None`."""

    def __init__(self, name: str, subprinters: list[Any] | None = None) -> None:
        self.name = name
        self.subprinters = subprinters
        self.enabled = True

    def __call__(self, val: gdb.Value) -> Any:
        raise NotImplementedError("PrettyPrinter __call__")


class _Matching(SubPrettyPrinter):
    def __init__(self, name: str, regexp: str, gen_printer: Callable[[gdb.Value], Any]) -> None:
        super().__init__(name)
        self.pattern = re.compile(regexp)
        self.gen_printer = gen_printer


class RegexpCollectionPrettyPrinter(PrettyPrinter):
    """Picks a printer by matching the name of the value's type."""

    subprinters: list[Any]

    def __init__(self, name: str) -> None:
        super().__init__(name, [])

    def add_printer(self, name: str, regexp: str, gen_printer: Callable[[gdb.Value], Any]) -> None:
        self.subprinters.append(_Matching(name, regexp, gen_printer))

    def __call__(self, val: gdb.Value) -> Any:
        name = get_basic_type(val.type).tag or val.type.name
        for part in self.subprinters if name else ():
            if part.enabled and part.pattern.search(name):
                return part.gen_printer(val)
        return None


class _Flags:
    def __init__(self, val: gdb.Value) -> None:
        self._val = val

    def to_string(self) -> str:
        number = rest = int(self._val)
        names = []
        for field in sorted(self._val.type.fields(), key=lambda field: field.enumval):
            if rest & field.enumval:
                names.append(str(field.name))
                rest &= ~field.enumval
        names += [f"<unknown: {rest:#x}>"] if rest or not names else []
        return f"{number:#x} [{' | '.join(names)}]"


class FlagEnumerationPrinter(PrettyPrinter):
    """Prints the enumeration with this name as a set of flags."""

    def __call__(self, val: gdb.Value) -> Any:
        return _Flags(val) if self.enabled else None


def register_pretty_printer(obj: Any, printer: Any, replace: bool = False) -> None:
    """Puts the printer first in an object file or program space, or with `None` globally."""
    name = getattr(printer, "name", None)
    if not callable(printer) or name is None and not hasattr(printer, "__name__"):
        raise TypeError("A printer must be callable, and have a name.")
    if name is not None and (not isinstance(name, str) or ";" in name):
        raise ValueError("A printer's name must be a string with no semicolon.")
    printers = (gdb if obj is None else obj).pretty_printers
    namesakes = [other for other in printers if name and getattr(other, "name", None) == name]
    if namesakes and not replace:
        raise RuntimeError(f"pretty-printer already registered: {name}")
    printers[:] = [printer, *(other for other in printers if other not in namesakes)]
