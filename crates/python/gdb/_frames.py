"""Stack frames and architectures."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from . import _constants as c
from ._link import Handle, call
from ._symbols import Block, Symbol, Symtab_and_line
from ._types import Type
from ._values import Value

__all__ = [
    "Architecture",
    "Frame",
    "RegisterDescriptor",
    "RegisterGroup",
    "frame_stop_reason_string",
    "newest_frame",
    "selected_frame",
]

_STOP_REASONS = {
    c.FRAME_UNWIND_NO_REASON: "no reason",
    c.FRAME_UNWIND_NULL_ID: "unwinder did not report frame ID",
    c.FRAME_UNWIND_OUTERMOST: "outermost",
    c.FRAME_UNWIND_UNAVAILABLE: "not enough registers or memory available to unwind further",
    c.FRAME_UNWIND_INNER_ID: "previous frame inner to this frame (corrupt stack?)",
    c.FRAME_UNWIND_SAME_ID: "previous frame identical to this frame (corrupt stack?)",
    c.FRAME_UNWIND_NO_SAVED_PC: "frame did not save the PC",
    c.FRAME_UNWIND_MEMORY_ERROR: "<unavailable>",
}


class RegisterDescriptor(NamedTuple):
    name: str

    def __str__(self) -> str:
        return self.name


class RegisterGroup(RegisterDescriptor):
    """Its name is one that `Architecture.registers` takes."""


class _Registers(Iterator[RegisterDescriptor]):
    def __init__(self, names: list[str]) -> None:
        self._all = [RegisterDescriptor(name) for name in names]
        self._rest = iter(self._all)

    def __next__(self) -> RegisterDescriptor:
        return next(self._rest)

    def find(self, name: str) -> RegisterDescriptor | None:
        return next((register for register in self._all if register.name == name), None)


class Architecture:
    """The host's processor, or a wave's."""

    def __init__(self, name: str, thread: int | None) -> None:
        self._name, self._thread = name, thread

    def name(self) -> str:
        return self._name

    def registers(self, reggroup: str = "all") -> _Registers:
        """Those of a group: `all`, `general`, and on the GPU `vector` or `scalar`."""
        names: list[str] = call("frame.registers", self._thread, reggroup or "all")
        return _Registers(names)

    def register_groups(self) -> Iterator[RegisterGroup]:
        return map(RegisterGroup, call("frame.register_groups"))

    def disassemble(
        self, start_pc: int, end_pc: int | None = None, count: int | None = None
    ) -> list[dict[str, Any]]:
        """Each instruction has its `addr`, `asm` and `length`."""
        pc, instructions = int(start_pc), list[dict[str, Any]]()
        if end_pc is not None and end_pc < pc:
            raise ValueError("Argument 'end_pc' should be greater than or equal to 'start_pc'.")
        if count is not None and count < 0:
            raise TypeError("Argument 'count' should be an non-negative integer.")
        count = 1 if end_pc is None and count is None else count
        while (end_pc is None or pc <= end_pc) and len(instructions) != count:
            text, length = call("frame.disassemble", pc)
            instructions.append({"addr": pc, "asm": text, "length": length})
            pc += length
        return instructions

    def integer_type(self, size: int, signed: bool = True) -> Type:
        if size not in (0, 8, 16, 24, 32, 64, 128):
            raise ValueError("no integer type of that size is available")
        return Type._of(call("type.integer", size, bool(signed)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Architecture) and self._name == other._name

    def __hash__(self) -> int:
        return hash(self._name)


class Frame(Handle):
    """One frame of one thread or lane. It stays valid until its function returns."""

    def __init__(self, facts: list[Any]) -> None:
        self._handle = facts[0]
        self._identity: str = facts[1]

    def _ask(self, name: str, *arguments: object) -> Any:
        return call(f"frame.{name}", self._handle, *arguments)

    def is_valid(self) -> bool:
        return bool(self._ask("is_valid"))

    def name(self) -> str | None:
        name: str | None = self._ask("describe")["name"]
        return name

    def pc(self) -> int:
        return int(self._ask("describe")["pc"])

    def level(self) -> int:
        return int(self._ask("describe")["level"])

    def language(self) -> str:
        return str(self._ask("describe")["language"])

    def type(self) -> int:
        return c._constant(f"{self._ask('describe')['kind']}_FRAME")

    def architecture(self) -> Architecture:
        facts = self._ask("describe")
        return Architecture(facts["architecture"], facts["thread"])

    def unwind_stop_reason(self) -> int:
        if self.older() is not None:
            return c.FRAME_UNWIND_NO_REASON
        return c.FRAME_UNWIND_UNAVAILABLE if self._ask("has_failed") else c.FRAME_UNWIND_OUTERMOST

    def older(self) -> Frame | None:
        facts = self._ask("relative", 1)
        return Frame(facts) if facts else None

    def newer(self) -> Frame | None:
        facts = self._ask("relative", -1)
        return Frame(facts) if facts else None

    def block(self) -> Block:
        facts = self._ask("block")
        if not facts:
            raise RuntimeError("Cannot locate block for frame.")
        return Block(facts)

    def function(self) -> Symbol | None:
        facts = self._ask("function")
        return Symbol(facts) if facts else None

    def find_sal(self) -> Symtab_and_line:
        return Symtab_and_line(self._ask("line"))

    def read_var(self, variable: str | Symbol, block: Block | None = None) -> Value:
        if isinstance(variable, Symbol):
            return Value._of(self._ask("read_symbol", variable._handle))
        if not isinstance(variable, str):
            raise TypeError("Argument must be a symbol or string.")
        return Value._of(self._ask("read_variable", variable, block and block._handle))

    def read_register(self, register: str | int | RegisterDescriptor) -> Value:
        """By name, by descriptor, or by its position in `Architecture.registers`."""
        if isinstance(register, int):
            registers = list(self.architecture().registers())
            if not 0 <= register < len(registers):
                raise ValueError("Bad register")
            register = registers[register]
        if not isinstance(register, (str, RegisterDescriptor)):
            raise TypeError("Invalid type for register")
        return Value._of(self._ask("register", str(register)))

    def select(self) -> None:
        self._ask("select")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frame) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __str__(self) -> str:
        stack, code = self._identity.split(",")[3:5]
        return f"{{stack={stack},code={code},!special}}"


def selected_frame() -> Frame:
    return Frame(call("frame.selected"))


def newest_frame() -> Frame:
    return Frame(call("frame.newest"))


def frame_stop_reason_string(reason: int) -> str:
    if reason not in _STOP_REASONS:
        raise ValueError("Invalid frame stop reason.")
    return _STOP_REASONS[reason]
