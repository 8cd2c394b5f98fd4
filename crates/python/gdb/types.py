"""Helps to work with types, and to register type printers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import gdb

from ._extensions import enabled


def get_basic_type(type_: gdb.Type) -> gdb.Type:
    """Without references, typedefs and qualifiers."""
    basic = type_.strip_typedefs()
    if basic.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return get_basic_type(basic.target())
    return basic.unqualified()


def has_field(type_: gdb.Type, field: str) -> bool:
    """Whether a struct or union, or one of its bases, has the field."""
    basic = get_basic_type(type_)
    if basic.code not in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
        raise TypeError("not a struct or union")
    return any(
        has_field(own.type, field) if own.is_base_class and own.type else own.name == field
        for own in basic.fields()
    )


def make_enum_dict(enum_type: gdb.Type) -> dict[str | None, int]:
    if enum_type.code != gdb.TYPE_CODE_ENUM:
        raise TypeError("not an enum type")
    return {field.name: field.enumval for field in enum_type.fields()}


def deep_items(type_: gdb.Type) -> Iterator[tuple[str, gdb.Field]]:
    """The named fields, with those of anonymous members in their place."""
    for name, field in type_.items():
        if name:
            yield name, field
        elif field.type:
            yield from deep_items(field.type)


class TypePrinter:
    """A subclass's `instantiate` gives an object whose `recognize(type)` may return a name."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.enabled = True

    def instantiate(self) -> Any:
        return None


def get_type_recognizers() -> list[Any]:
    return list(filter(None, (printer.instantiate() for printer in enabled("type_printers"))))


def apply_type_recognizers(recognizers: list[Any], type_obj: gdb.Type) -> str | None:
    return next(filter(None, (recognizer.recognize(type_obj) for recognizer in recognizers)), None)


def register_type_printer(locus: Any, printer: Any) -> None:
    (gdb if locus is None else locus).type_printers.insert(0, printer)
