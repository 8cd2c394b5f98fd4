"""Types and their fields. A type never changes, so all that is learnt about one is kept."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import _constants as c
from ._link import call

if TYPE_CHECKING:
    from ._symbols import Block
    from ._values import Value

__all__ = ["Field", "Type", "lookup_type"]

_TAGGED = (c.TYPE_CODE_STRUCT, c.TYPE_CODE_UNION, c.TYPE_CODE_ENUM)
_AGGREGATE = (c.TYPE_CODE_STRUCT, c.TYPE_CODE_UNION, c.TYPE_CODE_ARRAY)
_known: dict[int, Type] = {}


class Field:
    """A member, a base class, an enumerator or a parameter."""

    name: str | None
    type: Type | None = None
    #: Absent from an enumerator and a static member.
    bitpos: int | None
    #: Only an enumerator has it.
    enumval: int
    bitsize = 0
    artificial = False
    is_base_class = False
    parent_type: Type
    _position: int


class Type:
    """A type of the debugged program."""

    _number: int
    _answers: dict[tuple[object, ...], Any]
    _fields: list[Field] | None
    code: int
    name: str | None

    @staticmethod
    def _of(description: list[Any]) -> Type:
        number, code, name = description
        if number not in _known:
            new = _known[number] = object.__new__(Type)
            new._number, new.code, new.name = number, c._constant(f"TYPE_CODE_{code}"), name
            new._answers, new._fields = {}, None
        return _known[number]

    def _ask(self, *request: object) -> Any:
        if request not in self._answers:
            self._answers[request] = call(f"type.{request[0]}", self._number, *request[1:])
        return self._answers[request]

    @property
    def tag(self) -> str | None:
        return self.name if self.code in _TAGGED else None

    @property
    def sizeof(self) -> int:
        return int(self._ask("size"))

    @property
    def alignof(self) -> int:
        return int(self._ask("alignment"))

    @property
    def is_scalar(self) -> bool:
        return self.strip_typedefs().code not in _AGGREGATE

    @property
    def is_signed(self) -> bool:
        if not self.is_scalar:
            raise ValueError("Type must be a scalar type")
        return self.strip_typedefs().code == c.TYPE_CODE_FLT or bool(self._ask("is_signed"))

    @property
    def dynamic(self) -> bool:
        """Whether its size is only known at run time."""
        shape = self._ask("count")
        return bool(shape and shape[1] and shape[0] is None)

    def target(self) -> Type:
        return Type._of(self._ask("target"))

    def strip_typedefs(self) -> Type:
        return Type._of(self._ask("strip_typedefs"))

    def unqualified(self) -> Type:
        return Type._of(self._ask("unqualified"))

    def const(self) -> Type:
        return Type._of(self._ask("const"))

    def volatile(self) -> Type:
        return Type._of(self._ask("volatile"))

    def pointer(self) -> Type:
        return Type._of(self._ask("pointer"))

    def reference(self) -> Type:
        return Type._of(self._ask("reference"))

    def array(self, first: int, last: int | None = None) -> Type:
        """An array indexed from 0 to `first`, or as long as one from `first` to `last`."""
        return Type._of(self._ask("array", _count(first, last)))

    def vector(self, first: int, last: int | None = None) -> Type:
        return Type._of(self._ask("vector", _count(first, last)))

    def range(self) -> tuple[int, int]:
        """The lowest and the highest index of an array."""
        shape = self._ask("count")
        if shape is None:
            raise RuntimeError("This type does not have a range.")
        return (0, 0 if shape[0] is None else shape[0] - 1)

    def optimized_out(self) -> Value:
        from ._values import Value

        return Value._of(call("value.optimized_out", self._number))

    def template_argument(self, index: int, block: Block | None = None) -> Any:
        """A `Type`, or for a value parameter a `Value`."""
        from ._values import Value

        if index < 0:
            raise RuntimeError("Template argument number must be non-negative")
        request = ("template_argument", index)
        if request not in self._answers:
            kind, argument = call("type.template_argument", self._number, index)
            self._answers[request] = Type._of(argument) if kind == "type" else Value._of(argument)
        return self._answers[request]

    def fields(self) -> list[Field]:
        if self._fields is None and self.code == c.TYPE_CODE_ARRAY:
            index = Field()
            index.name, index.type, index.parent_type = None, _Range(self.range()), self
            self._fields = [index]
        if self._fields is None:
            described = call("type.fields", self._number)
            self._fields = [self._field(at, *parts) for at, parts in enumerate(described)]
        return list(self._fields)

    def _field(self, position: int, common: dict[str, Any], special: dict[str, Any]) -> Field:
        field = Field()
        field.name, field.parent_type, field._position = common["name"], self, position
        if "enumval" in special:
            field.enumval = int(special["enumval"])
            return field
        field.type = Type._of(common["type"])
        if not special.pop("static", False):
            field.bitpos = common["bitpos"]
        vars(field).update(special)
        return field

    def _composite_fields(self) -> list[Field]:
        composite = self.strip_typedefs()
        while composite.code in (c.TYPE_CODE_PTR, c.TYPE_CODE_REF, c.TYPE_CODE_RVALUE_REF):
            composite = composite.target().strip_typedefs()
        return composite.fields()

    def keys(self) -> list[str | None]:
        return [field.name or "" for field in self._composite_fields()]

    def values(self) -> list[Field]:
        return self._composite_fields()

    def items(self) -> list[tuple[str | None, Field]]:
        return [(field.name, field) for field in self._composite_fields()]

    def iterkeys(self) -> Iterator[str | None]:
        return iter(self.keys())

    def itervalues(self) -> Iterator[Field]:
        return iter(self.values())

    def iteritems(self) -> Iterator[tuple[str | None, Field]]:
        return iter(self.items())

    def has_key(self, name: str) -> bool:
        return name in self.keys()

    def get(self, name: str, default: Field | None = None) -> Field | None:
        return dict(self.items()).get(name, default)

    def __getitem__(self, name: str) -> Field:
        return dict(self.items())[name]

    def __iter__(self) -> Iterator[str | None]:
        return self.iterkeys()

    def __len__(self) -> int:
        return len(self._composite_fields())

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Type):
            return NotImplemented
        return self is other or bool(self._ask("equals", other._number))

    def __hash__(self) -> int:
        return hash(self.strip_typedefs().name)

    def __str__(self) -> str:
        return str(self._ask("text"))

    def __repr__(self) -> str:
        return f"<gdb.Type code=TYPE_CODE_{c._constant_name('TYPE_CODE_', self.code)} name={self}>"


class _Range(Type):
    """The type of an array's index, which only Python has."""

    code, name, sizeof = c.TYPE_CODE_RANGE, None, 8

    def __init__(self, bounds: tuple[int, int]) -> None:
        self._bounds = bounds

    def range(self) -> tuple[int, int]:
        return self._bounds

    def __str__(self) -> str:
        return "<range type>"


def _count(first: int, last: int | None) -> int:
    try:
        count = operator.index(first) + 1 if last is None else last - operator.index(first) + 1
    except TypeError:
        raise RuntimeError("Array bound must be an integer") from None
    if count < 0:
        raise ValueError("Array length must not be negative")
    return int(count)


def lookup_type(name: str, block: Block | None = None) -> Type:
    """The type with this name, as seen from `block` or the selected frame."""
    return Type._of(call("type.lookup", name, block and block._handle))
