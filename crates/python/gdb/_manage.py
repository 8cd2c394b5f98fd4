"""`info`, `enable` and `disable` for pretty-printers, type printers and xmethods."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ._errors import error
from ._extensions import owners
from ._link import handler, write
from ._objfiles import Objfile, Progspace

# The list that holds each kind, and the attribute that holds the parts of one of them.
_KINDS = {
    "pretty-printer": ("pretty_printers", "subprinters"),
    "type-printer": ("type_printers", "subprinters"),
    "xmethod": ("xmethods", "methods"),
}


def _name(extension: object) -> str:
    return str(getattr(extension, "name", None) or getattr(extension, "__name__", "<anonymous>"))


def _is_enabled(extension: object) -> bool:
    return bool(getattr(extension, "enabled", True))


def owner_names(owner: object) -> tuple[str, str]:
    """What a user's expression is matched against, and what a listing says."""
    if isinstance(owner, Objfile):
        return owner.filename, f"objfile {owner.filename}"
    if isinstance(owner, Progspace):
        return "progspace", f"progspace {owner.filename}"
    return "global", "global"


def _patterns(noun: str, arguments: list[str]) -> list[re.Pattern[str]]:
    """For the owner, the extension and its part."""
    if noun == "type-printer" and arguments:
        arguments = ["", "|".join(f"{re.escape(name)}$" for name in arguments)]
    if len(arguments) > 2:
        raise error("Too many arguments.")
    owner, name = [*arguments, "", ""][:2]
    try:
        return [re.compile(text) for text in (owner, *name.partition(";")[::2])]
    except re.error as problem:
        raise error(f"Invalid regular expression: {problem}.") from None


def _states(noun: str) -> Iterator[bool]:
    kind, parts = _KINDS[noun]
    for extension in (one for owner in owners() for one in getattr(owner, kind)):
        for part in getattr(extension, parts, None) or [extension]:
            yield _is_enabled(extension) and _is_enabled(part)


def _line(indent: int, extension: object) -> str:
    return f"{' ' * indent}{_name(extension)}{'' if _is_enabled(extension) else ' [disabled]'}\n"


@handler
def manage(verb: str, noun: str, arguments: list[str]) -> None:
    kind, parts_attribute = _KINDS[noun]
    owner_pattern, name_pattern, part_pattern = _patterns(noun, arguments)
    before = sum(_states(noun))
    for owner in reversed(owners()):
        key, heading = owner_names(owner)
        chosen = [one for one in getattr(owner, kind) if name_pattern.match(_name(one))]
        if not chosen or not owner_pattern.match(key):
            continue
        write(f"{heading} {noun}s:\n" if verb == "info" else "")
        for extension in sorted(chosen, key=_name):
            every_part: list[Any] = getattr(extension, parts_attribute, None) or []
            parts = sorted(
                (part for part in every_part if part_pattern.match(_name(part))), key=_name
            )
            if verb == "info":
                write(_line(2, extension) + "".join(_line(4, part) for part in parts))
            else:
                for one in parts if part_pattern.pattern else [extension]:
                    one.enabled = verb == "enable"
    if verb != "info" and noun == "pretty-printer":
        states = list(_states(noun))
        changed = abs(sum(states) - before)
        write(f"{changed} printer{'' if changed == 1 else 's'} {verb}d\n")
        write(f"{sum(states)} of {len(states)} printers enabled\n")
