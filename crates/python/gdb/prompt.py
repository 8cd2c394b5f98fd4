"""Prompts that change with the session."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

import gdb


def _attribute(owner: object, name: str) -> str:
    try:
        found = getattr(owner, name)
    except AttributeError:
        return f"<no attribute {name}>"
    return str(found() if callable(found) else found)


def _frame(name: str) -> str:
    try:
        return _attribute(gdb.selected_frame(), name or "name")
    except gdb.error:
        return "<no frame>"


def _thread(name: str) -> str:
    thread = gdb.selected_thread()
    return _attribute(thread, name or "num") if thread else "<no thread>"


_CONSTANTS = {"e": "\x1b", "n": "\n", "r": "\r", "[": "", "]": ""}
_COMPUTED: dict[str, Callable[[str], str]] = {
    "f": _frame,
    "p": lambda name: str(gdb.parameter(name)),
    "t": _thread,
    "v": lambda _: gdb.VERSION,
    "w": lambda _: os.getcwd(),
}


def _substitute(escape: re.Match[str]) -> str:
    if escape[1]:
        return _COMPUTED[escape[1]](escape[2] or "")
    return _CONSTANTS.get(escape[3], escape[3])


def substitute_prompt(prompt: str) -> str:
    """Replaces the escapes that `help set extended-prompt` lists."""
    return re.sub(r"\\(?:([fptvw])(?:\{([^}]*)\})?|(.))", _substitute, prompt)
