"""Prints facts about containers.cpp, which must be the same in wavedbg and in GDB."""

import gdb
import gdb.printing


def fact(*parts):
    print("fact", *parts)


class Second(gdb.Breakpoint):
    def stop(self):
        return gdb.parse_and_eval("count") == 2


class Returned(gdb.FinishBreakpoint):
    def stop(self):
        fact("returned", self.return_value)
        return True


class Twice(gdb.Function):
    def invoke(self, value):
        return value * 2


class Greet(gdb.Command):
    def invoke(self, argument, from_tty):
        fact("greet", gdb.string_to_argv(argument), depth.value)


class PointPrinter:
    def __init__(self, value):
        self.value = value

    def to_string(self):
        return f"point {self.value['id']}"

    def children(self):
        return ((f"[{index}]", self.value["at"][index]) for index in range(2))

    def display_hint(self):
        return "array"


try:
    gdb.history(0)
except gdb.error as problem:
    fact(problem)

gdb.events.stop.connect(lambda event: fact("stop", type(event).__name__))
gdb.events.exited.connect(lambda event: fact("exited", event.exit_code))
second = Second("report")
gdb.execute("run")

frame = gdb.selected_frame()
fact(frame.name(), frame.find_sal().line, frame.older().name(), second.hit_count)
fact([(symbol.name, str(symbol.type), symbol.is_argument) for symbol in frame.block()])
label = frame.read_var("label")
fact(label.string(), label[1], (label + 2).dereference())
fact(gdb.selected_inferior().read_memory(label, 3).tobytes())
fact(frame.architecture().name(), frame.read_register("rip") == frame.pc())
Returned(frame, internal=True)
second.delete()
gdb.execute("continue")

point = gdb.parse_and_eval("point")
fact([(f.name, f.bitpos, f.bitsize, f.is_base_class) for f in point.type.fields()])
fact(point.type.template_argument(0), point.type.template_argument(1), point.type.sizeof)
fact(point["at"], point["at"].type.range(), point["colour"], int(point["colour"]))
fact(gdb.parse_and_eval("base").dynamic_type, point["at"][0] * 3, point["id"] << 2)
fact(point["id"].format_string(format="t"), gdb.parse_and_eval("numbers"))
fact(gdb.parse_and_eval("ages"), gdb.parse_and_eval("name"))
try:
    gdb.parse_and_eval("*(int *) 0").fetch_lazy()
except gdb.MemoryError as problem:
    fact(problem)

printers = gdb.printing.RegexpCollectionPrettyPrinter("ours")
printers.add_printer("Point", "^Point<", PointPrinter)
gdb.printing.register_pretty_printer(None, printers)
fact(gdb.execute("print point", to_string=True).strip(), gdb.history(0)["id"])

Twice("twice")
Greet("greet", gdb.COMMAND_USER)
depth = gdb.Parameter("depth", gdb.COMMAND_DATA, gdb.PARAM_ZINTEGER)
gdb.execute("set depth $twice(21)")
gdb.execute("greet 'a b' c")

rows = gdb.execute("maintenance print register-groups", to_string=True).splitlines()
rows = [row for row in map(str.split, rows) if len(row) == 7 and row[0].isalnum()]
fact([(row[0], row[4]) for row in rows if "general" in row[6].split(",")][:18])

rows = map(str.split, gdb.execute("maintenance info sections", to_string=True).splitlines())
fact([row for row in rows if "CODE" in row])

flags = gdb.parse_and_eval("$eflags")
fact(int(flags) & 0x202, bool(flags), flags.type.code == gdb.TYPE_CODE_FLAGS)

groups = {group.name for group in gdb.selected_frame().architecture().register_groups()}
fact(sorted(groups & {"general", "vector", "none"}))

gdb.events.inferior_call.connect(lambda event: fact(type(event).__name__, len(event.ptid)))
gdb.execute("call (int) getpid()", to_string=True)
fact(gdb.prompt.substitute_prompt(r"\f \t \p{depth} \\"))
for made in gdb.rbreak("^report"):
    fact(made.locations[0].source[1])
    made.delete()
gdb.execute("continue")
