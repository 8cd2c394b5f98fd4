"""Commands, settings and convenience functions that scripts define."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

from . import _constants as c
from ._errors import error
from ._functions import parameter, setting_text
from ._link import call, handler, write
from ._scripts import failing, reporting
from ._values import Value, operand

__all__ = ["Command", "Function", "Parameter"]

_commands: list[Command] = []
_parameters: list[Parameter] = []
_functions: dict[str, Function] = {}


def _documentation(thing: object, otherwise: str) -> str:
    """The subclass's docstring; not that of the class in this file."""
    text = thing.__doc__
    is_own = isinstance(text, str) and text not in (Command.__doc__, Parameter.__doc__)
    return inspect.cleandoc(text) if text and is_own else otherwise


def _words(name: str) -> str:
    if not name.split():
        raise RuntimeError("No command name found.")
    return " ".join(name.split())


class Command:
    """A new command, with `invoke(argument, from_tty)` and perhaps `complete(text, word)`."""

    def __init__(
        self, name: str, command_class: int, completer_class: int = -1, prefix: bool = False
    ) -> None:
        topic = c._constant_name("COMMAND_", command_class)
        if not topic:
            raise RuntimeError("Invalid command class argument.")
        self._completer = c._constant_name("COMPLETE_", completer_class)
        if not self._completer and completer_class != -1:
            raise RuntimeError("Invalid completion type argument.")
        help = _documentation(self, "This command is not documented.")
        is_runnable = hasattr(self, "invoke") or not prefix
        call("shell.add_command", len(_commands), _words(name), topic, help, is_runnable)
        _commands.append(self)

    def dont_repeat(self) -> None:
        call("shell.dont_repeat")


@handler
def invoke_command(key: int, argument: str, from_tty: bool) -> None:
    invoke = getattr(_commands[key], "invoke", None)
    if invoke is None:
        raise error("Invocation of the Python command failed: it has no invoke method.")
    with failing():
        invoke(argument, from_tty)


@handler
def complete_command(key: int, text: str, word: str) -> str | list[str]:
    command = _commands[key]
    complete = getattr(command, "complete", None)
    if command._completer or complete is None:
        return command._completer
    with reporting():
        answer = complete(text, word)
        if isinstance(answer, int):
            return c._constant_name("COMPLETE_", answer)
        return [candidate for candidate in answer or () if isinstance(candidate, str)]
    return []


class Parameter:
    """A new setting. A subclass may give `set_doc`, `get_set_string` and `get_show_string`."""

    def __init__(
        self,
        name: str,
        command_class: int,
        parameter_class: int,
        enum_sequence: Sequence[str] | None = None,
    ) -> None:
        kind = c._constant_name("PARAM_", parameter_class)
        if not kind:
            raise RuntimeError("Invalid parameter class argument.")
        if (kind == "ENUM") != bool(enum_sequence):
            raise RuntimeError("An enumeration is required for a PARAM_ENUM, and for nothing else.")
        self._name, self._kind = _words(name), parameter_class
        summary = getattr(self, "set_doc", f"Set the current value of '{self._name}'.")
        details = _documentation(self, "This command is not documented.")
        help = f"{summary.removeprefix('Set ')}\n{details}"
        call(
            "shell.add_parameter",
            len(_parameters),
            self._name,
            kind,
            help,
            list(enum_sequence or ()),
        )
        _parameters.append(self)

    @property
    def value(self) -> Any:
        value = parameter(self._name)
        return -1 if value is None and self._kind == c.PARAM_ZUINTEGER_UNLIMITED else value

    @value.setter
    def value(self, value: Any) -> None:
        if self._kind == c.PARAM_BOOLEAN and not isinstance(value, bool):
            raise RuntimeError("A boolean argument is required.")
        nothing = {
            c.PARAM_AUTO_BOOLEAN: "auto",
            c.PARAM_UINTEGER: "unlimited",
            c.PARAM_INTEGER: "unlimited",
        }
        call("shell.store_parameter", self._name, setting_text(value, nothing.get(self._kind, "")))


@handler
def parameter_changed(key: int) -> None:
    with failing():
        if text := getattr(_parameters[key], "get_set_string", str)():
            write(f"{text}\n")


@handler
def show_parameter(key: int, value: str) -> str:
    setting = _parameters[key]
    with failing():
        if describe := getattr(setting, "get_show_string", None):
            return str(describe(value))
    return f"The current value of '{setting._name}' is \"{value}\"."


class Function:
    """A convenience function, `$name(...)`. A subclass gives `invoke(*values)`."""

    def __init__(self, name: str) -> None:
        call("shell.add_function", name)
        _functions[name] = self


@handler
def call_function(name: str, handles: list[int]) -> object:
    arguments = [Value._of(handle) for handle in handles]
    if name not in _functions:
        return None
    with failing():
        return operand(_functions[name].invoke(*arguments))  # type: ignore[attr-defined]
