#!/usr/bin/env python3
"""Check that wavedbg survives kills and long runs. Exit status 1 if it does not.

Needs hipcc. The program is built once, under target/benchmarks.
"""

import argparse
import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "target/benchmarks/endurance"

# It reports after each round of dispatches, and goes on for as long as it is given lines.
PROGRAM = """
#include <hip/hip_runtime.h>
#include <unistd.h>
__global__ void count(int *total) { atomicAdd(total, 1); }
int main(int argc, char **argv) {
  int *total;
  hipHostMalloc(&total, 4);
  *total = 0;
  do {
    void *scratch;
    hipMalloc(&scratch, 1 << 20);
    hipMemset(scratch, 1, 1 << 20);
    for (int i = atoi(argv[1]); i > 0; i--) count<<<1, 1>>>(total);
    hipFree(scratch);
    hipDeviceSynchronize();
    printf("total %d\\n", *total), fflush(stdout);
  } while (argc > 2 || getchar() == '\\n');
}
"""
PATIENCE = 20
FLAT_KIB = 2048


def build() -> Path:
    source, program = BUILD / "count.hip", BUILD / "count"
    if not program.exists() or source.read_text() != PROGRAM:
        BUILD.mkdir(parents=True, exist_ok=True)
        source.write_text(PROGRAM)
        flags = ["-g", "-O1", "-w", "--offload-arch=gfx90a"]
        subprocess.run(["hipcc", *flags, source, "-o", program], check=True)
    return program


def commands(wavedbg: str, program: Path) -> dict[str, list[str]]:
    """Each is followed by the program's arguments."""
    return {
        "run": [wavedbg, "run", str(program)],
        "debugger": [wavedbg, "-nx", "-batch", "-ex=run", "--args", str(program)],
    }


def start(command: list[str], folder: str) -> subprocess.Popen[str]:
    """The folder takes any litter, and marks the processes through their environment."""
    environment = os.environ | dict.fromkeys(["HOME", "TMPDIR", "XDG_CACHE_HOME"], folder)
    pipe, out = subprocess.PIPE, subprocess.STDOUT
    return subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=out, text=True, cwd=folder, env=environment
    )


def marked(folder: str) -> list[int]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"TMPDIR={folder}\0".encode() in (process / "environ").read_bytes():
                found.append(int(process.name))
    return found


def kill(pids: list[int]) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def await_total(process: subprocess.Popen[str]) -> int:
    assert process.stdout
    return next(int(line.split()[1]) for line in process.stdout if line.startswith("total "))


def kill_once(command: list[str], delay: float, kills_wavedbg: bool) -> list[str]:
    """What went wrong."""
    with tempfile.TemporaryDirectory() as folder, start(command, folder) as process:
        time.sleep(delay)
        victims = [process.pid] if kills_wavedbg else []
        while not victims and process.poll() is None:
            victims = [pid for pid in marked(folder) if pid != process.pid]
        kill(victims)
        try:
            output = process.communicate(timeout=PATIENCE)[0]
        except subprocess.TimeoutExpired:
            kill(marked(folder))
            return ["hang"]
        problems = ["panic"] if "panicked" in output else []
        if orphans := marked(folder):
            kill(orphans)
            problems.append("orphan")
        # HIP's compiler works in such a folder while it builds the copy kernels.
        litter = [name for name in os.listdir(folder) if not name.startswith("comgr-")]
        return problems + [f"litter {name}" for name in litter]


def kills(name: str, command: list[str], count: int) -> bool:
    command = [*command, "100", "forever"]
    with tempfile.TemporaryDirectory() as folder, start(command, folder) as process:
        started = time.monotonic()
        await_total(process)
        start_up = time.monotonic() - started
        process.kill()
    chance = random.Random(1)
    problems: Counter[str] = Counter()
    for index in range(count):
        problems.update(kill_once(command, chance.uniform(0, 2 * start_up), index % 2 == 0))
    print(f"{name}: {count} kills: {dict(problems) or 'no hang, orphan or litter'}", flush=True)
    return not problems


def usage(pid: int) -> tuple[int, int]:
    """Resident KiB, and open descriptors."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * 4, len(os.listdir(f"/proc/{pid}/fd"))


def is_flat(what: str, early: tuple[int, int], late: tuple[int, int]) -> bool:
    print(f"{what}: {early[0]:,} to {late[0]:,} KiB, {early[1]} to {late[1]} descriptors")
    return late[0] - early[0] < FLAT_KIB and late[1] <= early[1]


def dispatches(name: str, command: list[str], count: int) -> bool:
    rounds = 10
    readings: list[tuple[int, int]] = []
    with (
        tempfile.TemporaryDirectory() as folder,
        start([*command, str(count // rounds)], folder) as process,
    ):
        for _ in range(rounds):
            if readings:
                print(file=process.stdin, flush=True)
            total = await_total(process)
            readings.append(usage(process.pid))
        process.communicate()
    return is_flat(f"{name}: {total:,} dispatches", readings[1], readings[-1]) and total == count


def restarts(wavedbg: str, program: Path, count: int) -> bool:
    command = [wavedbg, "-nx", "-q", "-ex=set confirm off", "-ex=break count", str(program)]
    readings = []
    with tempfile.TemporaryDirectory() as folder, start(command, folder) as process:
        assert process.stdout
        for _ in range(count):
            print("run 1\necho \\nstopped\\n", file=process.stdin, flush=True)
            output = "".join(iter(process.stdout.readline, "stopped\n"))
            if "hit Breakpoint 1" not in output:
                sys.exit(f"the kernel's breakpoint was not hit:\n{output}")
            readings.append(usage(process.pid))
        process.communicate()
    return is_flat(f"debugger: {count} restarts", readings[count // 10], readings[-1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wavedbg", type=os.path.abspath)
    parser.add_argument("--kills", type=int, default=200, help="half of them in the debugger")
    parser.add_argument("--dispatches", type=int, default=100_000)
    parser.add_argument("--restarts", type=int, default=200)
    args = parser.parse_args()
    program, results = build(), []
    for name, command in commands(args.wavedbg, program).items():
        results.append(kills(name, command, args.kills // 2))
        results.append(dispatches(name, command, args.dispatches))
    results.append(restarts(args.wavedbg, program, args.restarts))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
