"""The inferior and its threads."""

from __future__ import annotations

import weakref
from typing import Any

from ._frames import Architecture
from ._link import call
from ._objfiles import Progspace, current_progspace
from ._values import ValueLike, operand

__all__ = [
    "Inferior",
    "InferiorThread",
    "TargetConnection",
    "inferiors",
    "selected_inferior",
    "selected_thread",
]

# By run and number. Host threads are kept for good, since scripts put attributes on them.
_threads: dict[tuple[int, int], InferiorThread] = {}
_waves: weakref.WeakValueDictionary[tuple[int, int], InferiorThread] = weakref.WeakValueDictionary()


class InferiorThread:
    """A host thread. A wave is a `Wave`, which has all this too."""

    def __init__(self, key: tuple[int, int]) -> None:
        self._key = key
        self.num = self.global_num = key[1]

    @staticmethod
    def _of(facts: list[Any]) -> InferiorThread:
        from ._gpu import Wave

        run, number, is_wave = facts
        key = (run, number)
        if is_wave:
            return _waves.setdefault(key, Wave(key))
        return _threads.setdefault(key, InferiorThread(key))

    def _ask(self, name: str, *arguments: object) -> Any:
        return call(f"thread.{name}", self._key, *arguments)

    @property
    def name(self) -> str | None:
        name: str | None = self._ask("describe")["name"]
        return name

    @name.setter
    def name(self, name: str | None) -> None:
        self._ask("rename", name)

    @property
    def ptid(self) -> tuple[int, ...]:
        return tuple(self._ask("describe")["ptid"])

    @property
    def ptid_string(self) -> str:
        return str(self._ask("describe")["target_id"])

    @property
    def details(self) -> str | None:
        return None

    @property
    def inferior(self) -> Inferior:
        return _inferior

    def handle(self) -> bytes:
        """Its `pthread_t`."""
        handle: int | None = self._ask("describe")["handle"]
        if handle is None:
            raise RuntimeError("Thread handle not found.")
        return handle.to_bytes(8, "little")

    def switch(self) -> None:
        self._ask("switch", None)

    def is_valid(self) -> bool:
        return bool(self._ask("is_valid"))

    def is_running(self) -> bool:
        return bool(self._ask("describe")["is_running"])

    def is_stopped(self) -> bool:
        return not self.is_running()

    def is_exited(self) -> bool:
        return not self.is_valid()

    def __repr__(self) -> str:
        return f"<gdb.{type(self).__name__} {self.num}>"


class TargetConnection:
    """How the debugger reaches the process."""

    num, type, description, details = 1, "native", "Native process", None

    def is_valid(self) -> bool:
        return _inferior.pid != 0


class Inferior:
    """The debugged process. There is always exactly one."""

    num = 1

    @property
    def pid(self) -> int:
        return int(call("thread.inferior")["pid"])

    @property
    def connection(self) -> TargetConnection | None:
        return _connection if _connection.is_valid() else None

    @property
    def connection_num(self) -> int | None:
        return _connection.num if _connection.is_valid() else None

    @property
    def was_attached(self) -> bool:
        return bool(call("thread.inferior")["was_attached"])

    @property
    def progspace(self) -> Progspace:
        return current_progspace()

    def is_valid(self) -> bool:
        return True

    def architecture(self) -> Architecture:
        return Architecture(call("thread.inferior")["architecture"], None)

    def threads(self) -> tuple[InferiorThread, ...]:
        return tuple(map(InferiorThread._of, call("thread.all")))

    def read_memory(self, address: ValueLike, length: int) -> memoryview:
        """The address may be a pointer into any address space."""
        data = bytearray.fromhex(call("memory.read", operand(address), int(length)))
        return memoryview(data).cast("c") if data else memoryview(data)  # type: ignore[return-value]

    def write_memory(self, address: ValueLike, buffer: Any, length: int | None = None) -> None:
        call("memory.write", operand(address), _bytes_of(buffer)[:length].hex())

    def search_memory(self, address: int, length: int, pattern: Any) -> int | None:
        at = self.read_memory(address, length).tobytes().find(_bytes_of(pattern))
        return None if at < 0 else int(address) + at

    def __repr__(self) -> str:
        return f"<gdb.Inferior num={self.num}, pid={self.pid}>"


def _bytes_of(buffer: Any) -> bytes:
    return buffer.encode() if isinstance(buffer, str) else memoryview(buffer).tobytes()


_inferior = Inferior()
_connection = TargetConnection()


def inferiors() -> tuple[Inferior, ...]:
    return (_inferior,)


def selected_inferior() -> Inferior:
    return _inferior


def selected_thread() -> InferiorThread | None:
    facts = call("thread.selected")
    return InferiorThread._of(facts) if facts else None
