"""Debugs a kernel through pygdbmi. Arguments: wavedbg, the program, the line that multiplies."""

import sys

from pygdbmi.gdbcontroller import GdbController

wavedbg, program, line = sys.argv[1:]
gdb = GdbController([wavedbg, "--nx", "--quiet", "--interpreter=mi3"])


def send(command, until="done"):
    records = gdb.write(command, timeout_sec=120)
    while not (found := [it for it in records if it["message"] in (until, "error")]):
        records = gdb.get_gdb_response(timeout_sec=120)
    assert found[0]["message"] == until, found
    return found[0]["payload"]


send(f"-file-exec-and-symbols {program}")
assert send(f"-break-insert -t -f scale.hip:{line}")["bkpt"]["addr"] == "<PENDING>"
stop = send("-exec-run", until="stopped")
assert (stop["hit-lanes"], stop["lane-id"], stop["frame"]["func"]) == ("0-63", "0", "scale"), stop
assert stop["frame"]["arch"] == "amdgcn:gfx90a"
wave = stop["thread-id"]

assert send(f"-thread-select -l 5 {wave}")["lane-id"] == "5"
first = int(send("-data-evaluate-expression --lane 0 item")["value"])
pair = send("-var-create pair * pair")
assert (pair["type"], pair["lane-id"]) == ("Pair", "5"), pair
send("-var-create result * result")

send("-gdb-set scheduler-locking on")
stop = send("-exec-next", until="stopped")
assert (stop["reason"], stop["frame"]["line"]) == ("end-stepping-range", str(int(line) + 1)), stop

# An object stays with its lane.
send(f"-thread-select -l 6 {wave}")
[change] = send("-var-update --all-values *")["changelist"]
assert (change["name"], int(change["value"])) == ("result", 3 * (first + 5)), change
send("-var-list-children pair")
members = send("-var-list-children --all-values pair.public")["children"]
assert [float(it["value"]) for it in members] == [first + 5, (first + 5) / 2], members

send(f"-thread-select -l 5 {wave}")
assert send("-exec-next --reverse", until="stopped")["frame"]["line"] == line
assert send("-exec-next", until="stopped")["frame"]["line"] == str(int(line) + 1)
send("-exec-next", until="stopped")
assert [it["state"] for it in send('-lane-info "4-5 63"')["lanes"]] == ["I", "A", "A"]
[dispatch] = send("-dispatch-info")["dispatches"]
assert (dispatch["id"], dispatch["grid"], dispatch["workgroup"]) == (
    "1.1",
    "[2560,1,1]",
    "[64,1,1]",
)
assert send("-agent-info")["agents"][0]["architecture"] == "gfx90a"
assert send("-queue-info")["queues"][0]["type"] == "HSA"
assert "current-dispatch-id" in send("-dispatch-info")
assert send("-dispatch-info 2.1") == {"dispatches": []}

send("-gdb-set scheduler-locking off")
assert send("-exec-continue", until="stopped") == {"reason": "exited", "exit-code": "03"}
gdb.exit()
print("ok")
