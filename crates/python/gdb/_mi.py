"""Commands of the machine interface that scripts define."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ._errors import GdbError
from ._link import call, handler
from ._scripts import failing

__all__ = ["MICommand"]

_installed: dict[str, MICommand] = {}


class MICommand:
    """A new MI command. A subclass gives `invoke(arguments)`, which returns a dict or `None`."""

    def __init__(self, name: str) -> None:
        if not name:
            raise ValueError("MI command name is empty.")
        if not re.match("-[A-Za-z0-9]", name):
            raise ValueError(
                "MI command name does not start with '-' followed by at least one letter or digit."
            )
        if odd := re.search("[^-A-Za-z0-9]", name):
            raise ValueError(f"MI command name contains invalid character: {odd[0]}.")
        if getattr(self, "_name", name) != name:
            raise ValueError("can't reinitialize object with a different command name")
        self._name = name
        self.installed = True

    @property
    def name(self) -> str:
        return self._name

    @property
    def installed(self) -> bool:
        return _installed.get(self._name) is self

    @installed.setter
    def installed(self, wanted: bool) -> None:
        if bool(wanted) == self.installed:
            return
        call("shell.define_mi_command", self._name[1:], bool(wanted))
        if wanted:
            _installed[self._name] = self
        else:
            del _installed[self._name]


def _members(result: dict[Any, Any]) -> list[tuple[str, object]]:
    for key in result:
        if not isinstance(key, str):
            raise GdbError(f"Error occurred in Python: non-string object used as key: {key!r}")
    return [(key, _reply(value)) for key, value in result.items()]


def _reply(thing: object) -> dict[str, object]:
    if isinstance(thing, dict):
        return {"tuple": _members(thing)}
    if isinstance(thing, (Sequence, Iterator)) and not isinstance(thing, str):
        return {"list": [_reply(one) for one in thing]}
    return {"text": str(thing)}


@handler
def invoke_mi_command(name: str, arguments: list[str]) -> list[tuple[str, object]]:
    with failing():
        result = _installed[f"-{name}"].invoke(arguments)  # type: ignore[attr-defined]
        if result is not None and not isinstance(result, dict):
            raise GdbError("Error occurred in Python: Result from invoke must be a dictionary")
        return _members(result or {})
