"""Starts wavedbg's side of Python. Its argument is the socket's descriptor."""

import sys

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("wavedbg needs Python 3.9 or later.")

# The debugged program's directory is no place to import from.
if sys.path and not sys.path[0]:
    del sys.path[0]


def main() -> None:
    import importlib.machinery
    import json
    import os
    import types

    descriptor = int(sys.argv.pop())
    os.set_inheritable(descriptor, False)
    reader = os.fdopen(descriptor, "rb")
    sources = json.loads(reader.readline())

    class Embedded:
        """Imports the package `gdb` from the text that the debugger sent."""

        def find_spec(self, name: str, *_: object) -> object:
            package, _dot, module = name.partition(".")
            if package != "gdb" or (module or "__init__") not in sources:
                return None
            return importlib.machinery.ModuleSpec(name, self, is_package=not module)  # type: ignore[arg-type]

        def create_module(self, _spec: object) -> None:
            return None

        def exec_module(self, module: types.ModuleType) -> None:
            name = module.__name__.partition(".")[2] or "__init__"
            exec(compile(sources[name], f"<wavedbg>/{name}.py", "exec"), vars(module))

    sys.meta_path.insert(0, Embedded())  # type: ignore[arg-type]
    sys.argv = [""]
    script = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(script).update(gdb=importlib.import_module("gdb"), sys=sys)
    importlib.import_module("gdb._link").serve_forever(reader)


main()
