"""The program's executable, libraries and code objects."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from ._link import call

if TYPE_CHECKING:
    from ._symbols import Block, Symbol, Symtab_and_line

__all__ = [
    "Objfile",
    "Progspace",
    "current_objfile",
    "current_progspace",
    "lookup_objfile",
    "objfiles",
    "progspaces",
    "solib_name",
]

_by_name: dict[str, Objfile] = {}
#: The object file whose script is being auto-loaded.
_current: list[Objfile] = []


class Owner:
    """Something with which printers, xmethods and frame filters can be registered."""

    def __init__(self) -> None:
        self.pretty_printers: list[Any] = []
        self.type_printers: list[Any] = []
        self.xmethods: list[Any] = []
        self.frame_filters: dict[str, Any] = {}

    def __setattr__(self, name: str, value: object) -> None:
        if name in ("pretty_printers", "type_printers", "xmethods") and not isinstance(value, list):
            raise TypeError(f"The {name} attribute must be a list.")
        if name == "frame_filters" and not isinstance(value, dict):
            raise TypeError("The frame_filters attribute must be a dictionary.")
        super().__setattr__(name, value)


class Objfile(Owner):
    """One ELF file. It keeps what was registered with it from one run to the next."""

    owner = None
    is_file = True

    def __init__(self, name: str) -> None:
        super().__init__()
        self.username = self.filename = name
        self.build_id: str | None = None

    @staticmethod
    def _named(name: str) -> Objfile:
        if name not in _by_name:
            objfiles()
        return _by_name.setdefault(name, Objfile(name))

    @property
    def progspace(self) -> Progspace:
        return _progspace

    def is_valid(self) -> bool:
        return self in objfiles()

    def _lookup(self, name: str, is_external: bool) -> Symbol | None:
        from ._symbols import _definitions

        own = (symbol for symbol in _definitions(name) if symbol._objfile == self.username)
        return next((symbol for symbol in own if symbol._is_external == is_external), None)

    def lookup_global_symbol(self, name: str, domain: int = 0) -> Symbol | None:
        return self._lookup(name, True)

    def lookup_static_symbol(self, name: str, domain: int = 0) -> Symbol | None:
        return self._lookup(name, False)

    def __repr__(self) -> str:
        return f"<gdb.Objfile filename={self.filename}>"


class Progspace(Owner):
    """All the code of the one inferior."""

    @property
    def filename(self) -> str | None:
        return next((objfile.filename for objfile in objfiles()), None)

    def objfiles(self) -> list[Objfile]:
        return objfiles()

    def solib_name(self, address: int) -> str | None:
        return solib_name(address)

    def block_for_pc(self, pc: int) -> Block | None:
        from ._symbols import block_for_pc

        return block_for_pc(pc)

    def find_pc_line(self, pc: int) -> Symtab_and_line:
        from ._symbols import find_pc_line

        return find_pc_line(pc)

    def is_valid(self) -> bool:
        return True


_progspace = Progspace()


def objfiles() -> list[Objfile]:
    loaded = []
    for facts in call("symbol.objfiles"):
        objfile = _by_name.setdefault(facts["name"], Objfile(facts["name"]))
        objfile.filename, objfile.build_id = facts["filename"], facts["build_id"]
        loaded.append(objfile)
    return loaded


def lookup_objfile(name: str, by_build_id: bool = False) -> Objfile:
    for objfile in objfiles():
        paths = (objfile.filename, objfile.username)
        is_named = any(path == name or path.endswith(os.sep + name) for path in paths)
        if objfile.build_id == name.lower() if by_build_id else is_named:
            return objfile
    raise ValueError("Objfile not found.")


def current_objfile() -> Objfile | None:
    """The object file whose script is being auto-loaded."""
    return _current[-1] if _current else None


def current_progspace() -> Progspace:
    return _progspace


def progspaces() -> list[Progspace]:
    return [_progspace]


def solib_name(address: int) -> str | None:
    name: str | None = call("symbol.objfile_at", int(address))
    return None if name is None or name == objfiles()[0].username else name
