"""Methods written in Python, which stand in for C++ ones that were inlined away."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import gdb


class XMethod:
    """A method that can be enabled and disabled by name."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.enabled = True


class XMethodMatcher(XMethod):
    """A subclass's `match` gives the workers for a method of a class, or `None`."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.methods: list[Any] | None = None

    def match(self, class_type: gdb.Type, method_name: str) -> Any:
        raise NotImplementedError("XMethodMatcher match")


class XMethodWorker:
    """Called with a pointer to the object and the arguments, it stands in for the method."""

    def get_arg_types(self) -> Any:
        raise NotImplementedError("XMethodWorker get_arg_types")

    def get_result_type(self, *args: gdb.Value) -> gdb.Type | None:
        raise NotImplementedError("XMethodWorker get_result_type")

    def __call__(self, *args: gdb.Value) -> Any:
        raise NotImplementedError("XMethodWorker __call__")


class SimpleXMethodMatcher(XMethodMatcher, XMethodWorker):
    """Matches a class and a method by regular expressions, and calls one function."""

    def __init__(
        self,
        name: str,
        class_name_regexp: str,
        method_name_regexp: str,
        method_function: Callable[..., Any],
        *arg_types: gdb.Type,
    ) -> None:
        super().__init__(name)
        self._class, self._method = re.compile(class_name_regexp), re.compile(method_name_regexp)
        self._function, self._types = method_function, arg_types

    def match(self, class_type: gdb.Type, method_name: str) -> Any:
        is_ours = self._class.match(str(class_type.tag)) and self._method.match(method_name)
        return self if is_ours else None

    def get_arg_types(self) -> Any:
        return self._types

    def __call__(self, *args: gdb.Value) -> Any:
        return self._function(*args)


def register_xmethod_matcher(locus: Any, matcher: Any, replace: bool = False) -> None:
    matchers = (locus or gdb).xmethods
    others = [other for other in matchers if other.name != matcher.name]
    if len(others) < len(matchers) and not replace:
        raise RuntimeError(f"Xmethod matcher already registered: {matcher.name}")
    matchers[:] = [matcher, *others]
