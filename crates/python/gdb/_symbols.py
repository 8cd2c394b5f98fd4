"""Symbols, blocks, source files and their lines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _constants as c
from ._link import Handle, call
from ._objfiles import Objfile
from ._types import Type
from ._values import Value

if TYPE_CHECKING:
    from ._frames import Frame

__all__ = [
    "Block",
    "LineTable",
    "LineTableEntry",
    "Symbol",
    "Symtab",
    "Symtab_and_line",
    "block_for_pc",
    "decode_line",
    "find_pc_line",
    "lookup_global_symbol",
    "lookup_static_symbol",
    "lookup_static_symbols",
    "lookup_symbol",
]


class Symbol(Handle):
    """A variable, function, type or label that the debug information names."""

    def __init__(self, facts: dict[str, Any]) -> None:
        self._handle = facts["handle"]
        self._objfile: str = facts["objfile"]
        self._is_external: bool = facts["is_external"]
        self.name: str = facts["name"]
        self.print_name: str = self.name
        self.linkage_name: str = facts["linkage_name"]
        self.needs_frame: bool = facts["needs_frame"]
        self.is_argument: bool = facts["is_argument"]
        self.addr_class = c._constant(f"SYMBOL_LOC_{facts['storage']}")
        self.is_function = self.addr_class == c.SYMBOL_LOC_BLOCK
        self.is_constant = self.addr_class == c.SYMBOL_LOC_CONST
        stored = (c.SYMBOL_LOC_STATIC, c.SYMBOL_LOC_COMPUTED, c.SYMBOL_LOC_OPTIMIZED_OUT)
        self.is_variable = self.addr_class in stored and not self.is_argument

    @property
    def type(self) -> Type:
        return Type._of(call("symbol.type", self._handle))

    def _position(self) -> Symtab_and_line:
        file, _, *rest = call("symbol.position", self._handle)
        return Symtab_and_line([file, self._objfile, *rest])

    @property
    def line(self) -> int:
        return self._position().line

    @property
    def symtab(self) -> Symtab | None:
        return self._position().symtab

    def is_valid(self) -> bool:
        return Objfile._named(self._objfile).is_valid()

    def value(self, frame: Frame | None = None) -> Value:
        if self.addr_class == c.SYMBOL_LOC_TYPEDEF:
            raise TypeError("cannot get the value of a type")
        return frame.read_var(self) if frame else Value._of(call("symbol.value", self._handle))

    def __str__(self) -> str:
        return self.print_name


class Block(Handle):
    """A scope: a function's body, a part of one, or all that a source file defines."""

    is_static = is_global = False

    def __init__(self, facts: list[Any]) -> None:
        self._handle = facts[0]
        self.start: int = facts[1]
        self.end: int = facts[2]
        self._depth: int = facts[3]

    @property
    def function(self) -> Symbol | None:
        facts = call("symbol.block_function", self._handle)
        return Symbol(facts) if facts else None

    @property
    def superblock(self) -> Block | None:
        facts = call("symbol.block_parent", self._handle)
        return Block(facts) if facts else self.static_block

    @property
    def static_block(self) -> Block | None:
        return _FileBlock(self, False)

    @property
    def global_block(self) -> Block:
        return _FileBlock(self, True)

    def is_valid(self) -> bool:
        return call("symbol.objfile_at", self.start) is not None

    def __iter__(self) -> Iterator[Symbol]:
        return map(Symbol, call("symbol.block_symbols", self._handle))

    def __getitem__(self, name: str) -> Symbol:
        return {symbol.name: symbol for symbol in self}[name]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Block) and hash(self) == hash(other)

    def __hash__(self) -> int:
        return hash((self.start, self.end, self._depth))


class _FileBlock(Block):
    """What the unit of another block defines: for itself alone, or for all."""

    def __init__(self, inner: Block, is_global: bool) -> None:
        super().__init__([inner._handle, inner.start, inner.end, -1 - is_global])
        self._inner = inner
        self.is_global, self.is_static = is_global, not is_global

    def __del__(self, _free: object = None) -> None:
        """The handle belongs to the inner block."""

    @property
    def function(self) -> Symbol | None:
        return None

    @property
    def superblock(self) -> Block | None:
        return None if self.is_global else self.global_block

    @property
    def static_block(self) -> Block | None:
        return None if self.is_global else self

    def __iter__(self) -> Iterator[Symbol]:
        symbols = map(Symbol, call("symbol.unit_symbols", self._handle))
        return (symbol for symbol in symbols if symbol._is_external == self.is_global)


class LineTableEntry(NamedTuple):
    line: int
    pc: int


class LineTable:
    """The lines of one source file that have code."""

    def __init__(self, rows: list[list[int]]) -> None:
        self._entries = [LineTableEntry(*row) for row in rows]

    def line(self, line: int) -> tuple[LineTableEntry, ...] | None:
        return tuple(entry for entry in self._entries if entry.line == line) or None

    def has_line(self, line: int) -> bool:
        return self.line(line) is not None

    def source_lines(self) -> list[int]:
        return list(dict.fromkeys(entry.line for entry in self._entries))

    def is_valid(self) -> bool:
        return True

    def __iter__(self) -> Iterator[LineTableEntry]:
        return iter(self._entries)


class Symtab(Handle):
    """A source file."""

    def __init__(self, facts: list[Any], objfile: str | None) -> None:
        self.filename: str = facts[0]
        self._path: str = facts[1]
        self._handle = facts[2]
        self.objfile = Objfile._named(objfile) if objfile else None

    @property
    def producer(self) -> str | None:
        producer: str | None = call("symbol.producer", self._handle)
        return producer

    def fullname(self) -> str:
        return str(call("symbol.full_name", self._handle))

    def linetable(self) -> LineTable:
        return LineTable(call("symbol.lines", self._handle))

    def global_block(self) -> Block:
        blocks = (block_for_pc(entry.pc) for entry in self.linetable())
        for block in filter(None, blocks):
            return block.global_block
        raise RuntimeError("The file has no code.")

    def static_block(self) -> Block:
        return _FileBlock(self.global_block(), False)

    def is_valid(self) -> bool:
        return self.objfile is None or self.objfile.is_valid()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Symtab) and self._path == other._path

    def __hash__(self) -> int:
        return hash(self._path)

    def __str__(self) -> str:
        return self.filename


class Symtab_and_line:
    """A source line, and the code for it from `pc` to `last`."""

    def __init__(self, facts: list[Any]) -> None:
        file, objfile, line, start, end = facts
        self.symtab = Symtab(file, objfile) if file else None
        self.line: int = line
        self.pc: int = start
        self.last: int | None = end and end - 1

    def is_valid(self) -> bool:
        return self.symtab is None or self.symtab.is_valid()

    def __str__(self) -> str:
        return f"symbol and line for {self.symtab or '<unknown>'}, line {self.line}"


def lookup_symbol(
    name: str, block: Block | None = None, domain: int = c.SYMBOL_VAR_DOMAIN
) -> tuple[Symbol | None, bool]:
    """The symbol that the name means, and whether the name is instead a field of `this`."""
    scope = block and block._handle
    facts = call("symbol.lookup", name, scope, domain == c.SYMBOL_STRUCT_DOMAIN)
    if facts:
        return Symbol(facts), False
    this = call("symbol.lookup", "this", scope, False)
    return None, bool(this) and Symbol(this).type.has_key(name)


def _definitions(name: str) -> list[Symbol]:
    return [Symbol(facts) for facts in call("symbol.definitions", name)]


def lookup_global_symbol(name: str, domain: int = c.SYMBOL_VAR_DOMAIN) -> Symbol | None:
    return next((symbol for symbol in _definitions(name) if symbol._is_external), None)


def lookup_static_symbols(name: str, domain: int = c.SYMBOL_VAR_DOMAIN) -> list[Symbol]:
    return [symbol for symbol in _definitions(name) if not symbol._is_external]


def lookup_static_symbol(name: str, domain: int = c.SYMBOL_VAR_DOMAIN) -> Symbol | None:
    """That of the selected frame's file if it has one, and else the first."""
    nearest = Symbol(facts) if (facts := call("symbol.lookup", f"::{name}", None, False)) else None
    if nearest and not nearest._is_external:
        return nearest
    return next(iter(lookup_static_symbols(name)), None)


def block_for_pc(pc: int) -> Block | None:
    facts = call("symbol.block_at", int(pc))
    return Block(facts) if facts else None


def find_pc_line(pc: int) -> Symtab_and_line:
    return Symtab_and_line(call("symbol.line_at", int(pc)))


def decode_line(text: str = "") -> tuple[str | None, tuple[Symtab_and_line, ...] | None]:
    """What follows the location at the start of `text`, and the places that it names."""
    location, rest = call("symbol.split_location", text)
    return rest or None, tuple(map(Symtab_and_line, call("symbol.decode_line", location))) or None
