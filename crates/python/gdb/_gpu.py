"""What GDB lacks: dispatches, waves, lanes, and device buffers as NumPy arrays."""

from __future__ import annotations

import importlib
from typing import Any

from . import _constants as c
from ._errors import error
from ._frames import Frame
from ._link import call
from ._threads import InferiorThread, selected_inferior, selected_thread
from ._types import Type
from ._values import Value

__all__ = [
    "Dispatch",
    "Lane",
    "Wave",
    "dispatches",
    "lane_values",
    "selected_lane",
    "selected_wave",
    "waves",
]


class Dispatch:
    """One launch of a kernel."""

    def __init__(self, described: list[Any]) -> None:
        facts, kernel = described
        self.id: int = facts["id"]
        self.kernel: str | None = kernel
        #: In work-items.
        self.grid: tuple[int, ...] = tuple(facts["grid"])
        self.workgroup_size: tuple[int, ...] = tuple(facts["group"])
        #: For each work-group.
        self.lds_bytes: int = facts["lds_bytes"]
        #: For each work-item.
        self.private_bytes: int = facts["private_bytes"]
        self.kernarg_address: int = facts["kernarg"]

    def waves(self) -> list[Wave]:
        """Those that are resident now."""
        return [wave for wave in waves() if wave.dispatch == self]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dispatch) and self.id == other.id

    def __hash__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        return f"<gdb.Dispatch {self.id} of {self.kernel}>"


class Wave(InferiorThread):
    """A GPU thread: lanes that execute together."""

    @property
    def dispatch(self) -> Dispatch:
        return Dispatch(self._ask("describe")["dispatch"])

    @property
    def workgroup(self) -> tuple[int, ...]:
        """The work-group's position in the grid."""
        return tuple(self._ask("describe")["wave"]["group"])

    @property
    def index_in_workgroup(self) -> int:
        return int(self._ask("describe")["wave"]["index_in_group"])

    @property
    def current_lane(self) -> Lane:
        return self.lanes()[int(self._ask("describe")["lane"])]

    def lanes(self) -> list[Lane]:
        """Those that have a work-item."""
        return [
            Lane(self, index, tuple(item)) for index, (_, item) in enumerate(self._ask("lanes"))
        ]

    def active_lanes(self) -> list[Lane]:
        return [lane for lane, (is_active, _) in zip(self.lanes(), self._ask("lanes")) if is_active]

    def lane_values(self, expression: str, inactive: bool = False) -> dict[int, Value]:
        """The expression's value in each active lane, or with `inactive` in every lane."""
        states = enumerate(self._ask("lanes"))
        lanes = [index for index, (is_active, _) in states if is_active or inactive]
        return dict(zip(lanes, map(Value._of, self._ask("evaluate", expression, lanes))))


class Lane:
    """One work-item of a wave."""

    def __init__(self, wave: Wave, index: int, work_item: tuple[int, ...]) -> None:
        self.wave = wave
        self.index = index
        #: Its position in the work-group.
        self.work_item = work_item

    def is_active(self) -> bool:
        return bool(self.wave._ask("lanes")[self.index][0])

    def switch(self) -> None:
        self.wave._ask("switch", self.index)

    def newest_frame(self) -> Frame:
        return Frame(call("frame.of_lane", self.wave.num, self.index))

    def parse_and_eval(self, expression: str) -> Value:
        """Evaluates in this lane without selecting it."""
        return Value._of(self.wave._ask("evaluate", expression, [self.index])[0])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lane) and (self.wave, self.index) == (other.wave, other.index)

    def __hash__(self) -> int:
        return hash((self.wave, self.index))

    def __repr__(self) -> str:
        return f"<gdb.Lane {self.index} of thread {self.wave.num}>"


def dispatches() -> list[Dispatch]:
    return [Dispatch(facts) for facts in call("thread.dispatches")]


def waves() -> list[Wave]:
    return [thread for thread in selected_inferior().threads() if isinstance(thread, Wave)]


def selected_wave() -> Wave | None:
    thread = selected_thread()
    return thread if isinstance(thread, Wave) else None


def selected_lane() -> Lane | None:
    wave = selected_wave()
    return wave.current_lane if wave else None


def lane_values(expression: str, inactive: bool = False) -> dict[int, Value]:
    """`Wave.lane_values` of the selected wave."""
    wave = selected_wave()
    if wave is None:
        raise error("The selected thread is not a wave.")
    return wave.lane_values(expression, inactive)


def to_numpy(value: Value, count: int | None) -> Any:
    numpy = importlib.import_module("numpy")
    if count is not None and count < 0:
        raise ValueError("The count must not be negative.")
    shape = value.type.strip_typedefs()
    if shape.code == c.TYPE_CODE_PTR and count is not None:
        element = shape.target()
        data = selected_inferior().read_memory(value, int(count) * element.sizeof).tobytes()
    elif shape.code == c.TYPE_CODE_ARRAY:
        element, data = shape.target(), value.bytes
    else:
        raise TypeError("to_numpy needs an array, or a pointer and a count.")
    if "bf16" in str(element.strip_typedefs()) or "bfloat16" in str(element.strip_typedefs()):
        # NumPy has no such type; it is the upper half of a float.
        return (numpy.frombuffer(data, "<u2")[:count].astype("<u4") << 16).view("<f4")
    return numpy.frombuffer(data, numpy.dtype(_layout(element)))[:count].copy()


def _layout(of: Type) -> Any:
    """The type as `numpy.dtype` takes it."""
    of = of.strip_typedefs()
    if of.name in ("__half", "_Float16", "half"):
        return "<f2"
    if of.code == c.TYPE_CODE_ARRAY:
        return (_layout(of.target()), (of.range()[1] + 1,))
    if of.code in (c.TYPE_CODE_STRUCT, c.TYPE_CODE_UNION):
        placed = (
            f for f in of.fields() if getattr(f, "bitpos", None) is not None and not f.bitsize
        )
        fields = [(f.name or f"_{f._position}", f.type, f.bitpos or 0) for f in placed if f.type]
        return {
            "names": [name for name, _, _ in fields],
            "formats": [_layout(type) for _, type, _ in fields],
            "offsets": [bits // 8 for _, _, bits in fields],
            "itemsize": of.sizeof,
        }
    kinds = {c.TYPE_CODE_FLT: "f", c.TYPE_CODE_COMPLEX: "c", c.TYPE_CODE_BOOL: "b"}
    return f"<{kinds.get(of.code) or ('i' if of.is_signed else 'u')}{of.sizeof}"
