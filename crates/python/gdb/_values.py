"""Values, lazy strings, the value history and convenience variables."""

from __future__ import annotations

import numbers
import operator
import struct
from collections.abc import Callable
from typing import Any, Union

from . import _constants as c
from ._errors import MemoryError
from ._link import Handle, call
from ._types import Field, Type

__all__ = [
    "LazyString",
    "Value",
    "add_history",
    "convenience_variable",
    "history",
    "history_count",
    "parse_and_eval",
    "print_options",
    "set_convenience_variable",
]

#: What can stand where a value is wanted.
ValueLike = Union["Value", "LazyString", bool, int, float, str]

_FORMAT_OPTIONS = frozenset(
    "raw pretty_arrays pretty_structs array_indexes symbols unions address styling nibbles summary "
    "deref_refs actual_objects static_members max_characters max_elements max_depth "
    "repeat_threshold format".split()
)


def operand(thing: object) -> dict[str, Any]:
    """The form in which the debugger takes a value."""
    if isinstance(thing, Value):
        return {"handle": thing._handle}
    if isinstance(thing, LazyString):
        return {"text": thing._pointer.string(length=thing.length)}
    if isinstance(thing, bool):
        return {"bool": thing}
    if isinstance(thing, numbers.Integral):
        thing = int(thing)
        if not -(2**63) <= thing < 2**64:
            raise OverflowError("int too big to convert")
        return {"signed" if thing < 2**63 else "unsigned": thing}
    if isinstance(thing, numbers.Real):
        return {"float": struct.unpack("Q", struct.pack("d", float(thing)))[0]}
    if isinstance(thing, str):
        return {"text": thing}
    raise TypeError(f"Could not convert Python object: {thing!r}.")


def _type_number(thing: object) -> int:
    if not isinstance(thing, Type):
        raise TypeError("Argument must be a type.")
    return thing._number


def _arithmetic(symbol: str) -> tuple[Callable[[Value, ValueLike], Value], ...]:
    """An operator's method, and its reflection."""

    def forward(left: ValueLike, right: ValueLike) -> Value:
        return Value._of(call("value.binary", operand(left), symbol, operand(right)))

    return forward, lambda right, left: forward(left, right)


def _comparison(symbol: str) -> Callable[[Value, object], bool]:
    def compare(left: Value, right: object) -> bool:
        if right is None:
            return symbol in ("!=", ">", ">=")
        return bool(left._ask("compare", symbol, operand(right)))

    return compare


class Value(Handle):
    """A value of the debugged program, or one computed from such."""

    _type: Type | None

    def __init__(self, val: object, type: Type | None = None) -> None:
        """From a Python number or string, or from a buffer's bytes read as `type`."""
        if type is None:
            handle = call("value.copy", operand(val))
        elif not isinstance(type, Type):
            raise TypeError("type argument must be a gdb.Type.")
        else:
            try:
                data = memoryview(val).tobytes()  # type: ignore[arg-type]
            except TypeError:
                raise TypeError("Object must support the python buffer protocol.") from None
            if len(data) < type.sizeof:
                raise ValueError("Size of type is larger than that of buffer object.")
            handle = call("value.from_bytes", type._number, data[: type.sizeof].hex())
        self.__del__()
        self._handle, self._type = handle, type

    @staticmethod
    def _of(handle: int, type: Type | None = None) -> Value:
        value = object.__new__(Value)
        value._handle, value._type = handle, type
        return value

    def _ask(self, name: str, *arguments: object) -> Any:
        return call(f"value.{name}", {"handle": self._handle}, *arguments)

    def _derive(self, name: str, *arguments: object) -> Value:
        return Value._of(self._ask(name, *arguments))

    @property
    def type(self) -> Type:
        if self._type is None:
            self._type = Type._of(self._ask("type"))
        return self._type

    @property
    def dynamic_type(self) -> Type:
        return Type._of(self._ask("dynamic_type"))

    @property
    def address(self) -> Value | None:
        handle = self._ask("address")
        return None if handle is None else Value._of(handle)

    @property
    def is_optimized_out(self) -> bool:
        return bool(self._ask("is_optimized_out"))

    @property
    def is_lazy(self) -> bool:
        return bool(self._ask("is_lazy"))

    def fetch_lazy(self) -> None:
        self._ask("fetch")

    def dereference(self) -> Value:
        return self._derive("dereference")

    def referenced_value(self) -> Value:
        return self._derive("referenced")

    def reference_value(self) -> Value:
        return self._derive("reference", False)

    def rvalue_reference_value(self) -> Value:
        return self._derive("reference", True)

    def const_value(self) -> Value:
        return self._derive("const")

    def cast(self, type: Type) -> Value:
        return self._derive("cast", _type_number(type), "plain")

    def dynamic_cast(self, type: Type) -> Value:
        return self._derive("cast", _type_number(type), "dynamic")

    def reinterpret_cast(self, type: Type) -> Value:
        return self._derive("cast", _type_number(type), "reinterpret")

    def assign(self, source: ValueLike) -> None:
        self._derive("assign", operand(source))

    def string(self, encoding: str = "", errors: str = "strict", length: int = -1) -> str:
        """The text that it holds or points to: `length` characters, or up to a zero."""
        length = operator.index(length)
        data, width = self._ask("string", None if length < 0 else length)
        encoding = encoding or {1: "utf-8", 2: "utf-16-le"}.get(width, "utf-32-le")
        return bytes.fromhex(data).decode(encoding, errors)

    def lazy_string(self, encoding: str = "", length: int = -1) -> LazyString:
        return LazyString(self, encoding or None, operator.index(length))

    def format_string(self, **options: object) -> str:
        """As `print` would show it with these options, such as `format="x"` or `raw=True`."""
        for name in options.keys() - _FORMAT_OPTIONS:
            raise TypeError(f"'{name}' is an invalid keyword argument for this function")
        return str(self._ask("format", options))

    def to_numpy(self, count: int | None = None) -> Any:
        """A copy as a NumPy array: of an array, or of `count` elements behind a pointer."""
        from ._gpu import to_numpy

        return to_numpy(self, count)

    def __getitem__(self, key: ValueLike | Field) -> Value:
        if isinstance(key, Field):
            return self._derive("field", key.parent_type._number, key._position)
        if isinstance(key, str):
            return self._derive("member", key)
        return self._derive("index", operand(key))

    def __len__(self) -> int:
        raise NotImplementedError("Invalid operation on gdb.Value.")

    def __call__(self, *arguments: ValueLike) -> Value:
        if self.type.strip_typedefs().code not in (c.TYPE_CODE_FUNC, c.TYPE_CODE_METHOD):
            raise RuntimeError("Value is not callable (not TYPE_CODE_FUNC).")
        return self._derive("call", [operand(argument) for argument in arguments])

    def __str__(self) -> str:
        return self.format_string()

    def __repr__(self) -> str:
        return "<gdb.Value, not yet read>" if self.is_lazy else f"<gdb.Value {self}>"

    def __bool__(self) -> bool:
        return bool(self._ask("truth"))

    def __index__(self) -> int:
        return int(self._ask("integer"))

    __int__ = __index__

    def __float__(self) -> float:
        number: float = struct.unpack("d", struct.pack("Q", self._ask("float")))[0]
        return number

    def __neg__(self) -> Value:
        return self._derive("unary", "-")

    def __pos__(self) -> Value:
        return self._derive("copy")

    def __invert__(self) -> Value:
        return self._derive("unary", "~")

    def __abs__(self) -> Value:
        return -self if self < 0 else +self

    def __pow__(self, exponent: ValueLike) -> Value:
        power = Value(exponent)
        if c.TYPE_CODE_FLT in (self.type.strip_typedefs().code, power.type.strip_typedefs().code):
            return Value(float(self) ** float(power))
        whole = pow(int(self), int(power), 2**64) if power >= 0 else int(int(self) ** int(power))
        return Value(whole).cast((self * power).type)

    def __rpow__(self, base: ValueLike) -> Value:
        return Value(base) ** self

    __add__, __radd__ = _arithmetic("+")
    __sub__, __rsub__ = _arithmetic("-")
    __mul__, __rmul__ = _arithmetic("*")
    __truediv__, __rtruediv__ = _arithmetic("/")
    __mod__, __rmod__ = _arithmetic("%")
    __lshift__, __rlshift__ = _arithmetic("<<")
    __rshift__, __rrshift__ = _arithmetic(">>")
    __and__, __rand__ = _arithmetic("&")
    __or__, __ror__ = _arithmetic("|")
    __xor__, __rxor__ = _arithmetic("^")
    __eq__ = _comparison("==")
    __ne__ = _comparison("!=")
    __lt__, __le__ = _comparison("<"), _comparison("<=")
    __gt__, __ge__ = _comparison(">"), _comparison(">=")
    __hash__ = object.__hash__

    # Last, since it hides the built-in name from the annotations above.
    @property
    def bytes(self) -> Any:
        """Its contents, as `bytes`."""
        return _from_hex(self._ask("bytes"))


_from_hex = bytes.fromhex


class LazyString:
    """A string that is read only when, and as far as, it is printed."""

    def __init__(self, value: Value, encoding: str | None, length: int) -> None:
        shape = value.type.strip_typedefs()
        if length < -1:
            raise ValueError("Invalid length.")
        if shape.code == c.TYPE_CODE_ARRAY:
            count = shape.range()[1] + 1
            if length > count:
                raise ValueError("Length is larger than array size.")
            length = count if length < 0 else length
        self._pointer, self._target = value, value._ask("target")
        self.address: int = self._target["offset"]
        if self.address == 0 and length != 0:
            raise MemoryError(
                "Cannot create a lazy string with address 0x0, and a non-zero length."
            )
        self.encoding, self.length = encoding, length
        is_array = shape.code == c.TYPE_CODE_ARRAY
        self.type = shape.target().array(length - 1) if is_array else value.type

    def value(self) -> Value:
        if self.address == 0:
            raise MemoryError("Cannot create a value from NULL.")
        if self.length < 0:
            return self._pointer
        array = self.type.strip_typedefs().target().array(self.length - 1)
        return self._pointer[0].address.cast(array.pointer()).dereference()  # type: ignore[union-attr]


def parse_and_eval(expression: str) -> Value:
    """Evaluates an expression in the selected frame and lane."""
    return Value._of(call("value.evaluate", expression))


def print_options() -> dict[str, Any]:
    """Those in force, as `Value.format_string` takes them."""
    options: dict[str, Any] = call("value.print_options")
    return {name: setting for name, setting in options.items() if setting is not None}


def history(number: int) -> Value:
    """`$number`; with 0 or less, counted back from the last."""
    return Value._of(call("value.history", number))


def history_count() -> int:
    return int(call("value.history_count"))


def add_history(value: ValueLike) -> int:
    return int(call("value.record", operand(value)))


def convenience_variable(name: str) -> Value | None:
    handle = call("value.variable", name)
    return None if handle is None else Value._of(handle)


def set_convenience_variable(name: str, value: ValueLike | None) -> None:
    call("value.set_variable", name, None if value is None else operand(value))
