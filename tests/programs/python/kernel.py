"""Checks the GPU's objects, with scale.hip stopped where only odd lanes go."""

import gdb

(dispatch,) = gdb.dispatches()
assert (dispatch.grid, dispatch.workgroup_size) == ((2560, 1, 1), (64, 1, 1)), dispatch
assert dispatch.kernel.startswith("scale") and len(dispatch.waves()) == 40

wave = gdb.selected_wave()
first = 64 * wave.workgroup[0]
assert wave.dispatch == dispatch and wave.ptid[1] == 1 and len(wave.lanes()) == 64
assert [lane.index for lane in wave.active_lanes()] == list(range(1, 64, 2))

results = {lane: int(value) for lane, value in gdb.lane_values("result").items()}
assert results == {lane: 3 * (first + lane) for lane in range(1, 64, 2)}, results
assert len(wave.lane_values("item", inactive=True)) == 64

# A value stays with its lane when another is selected.
pair = wave.lanes()[5].parse_and_eval("&pair")
wave.lanes()[7].switch()
assert gdb.selected_lane().work_item == (7, 0, 0)
assert gdb.parse_and_eval("item") == first + 7 and pair["item"] == first + 5

frame = gdb.selected_frame()
assert frame.architecture().name() == "amdgcn:gfx90a"
assert frame.read_register("exec") == 0xAAAAAAAAAAAAAAAA

gdb.execute("set scheduler-locking on")
gdb.execute("next 2")
row = (gdb.parse_and_eval("out") + first).to_numpy(64)
assert row.dtype == "int32" and list(row) == [4 * (first + n) + n % 2 for n in range(64)], row
print("kernel.py is done")
