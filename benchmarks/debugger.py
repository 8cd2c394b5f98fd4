#!/usr/bin/env python3
"""Measure the debugger beside GDB. Exit status 1 if a target is missed.

Needs g++, hipcc and gdb. The programs are built once, under target/benchmarks.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "target/benchmarks/debugger"

UNIT = """
#include <bits/stdc++.h>
namespace unit{n} {{
template <int N> struct Node {{
  std::map<std::string, std::vector<std::shared_ptr<Node>>> children;
  std::unordered_map<int, std::function<void(Node &)>> visitors;
  std::deque<std::variant<int, std::string, Node *>> log;
  int visit() {{ visitors[N](*this); log.push_back(this); return children["a"].size(); }}
}};
int run() {{ return Node<0>().visit() + Node<1>().visit() + Node<2>().visit(); }}
}}
"""

HOST_LOOP = """
#include <stdlib.h>
int work(int item) { return item + 1; }
int main(int argc, char **argv) {
  for (int i = atoi(argv[1]); i > 0; i--) work(i);
}
"""
HOST_HITS = 10_000

KERNEL = """
#include <hip/hip_runtime.h>
__device__ int work(int item) { return item + 1; }
__global__ void kernel() { work(blockIdx.x * 256 + threadIdx.x); }
int main(int argc, char **argv) {
  kernel<<<atoi(argv[1]), 256>>>();
  return hipDeviceSynchronize();
}
"""
GROUPS = 20_000
RESTARTS = 200


def compiled(compiler: list[str], name: str, text: str) -> Path:
    source = BUILD / name
    output = source.with_suffix(".o" if "-c" in compiler else "")
    if not output.exists() or source.read_text() != text:
        source.write_text(text)
        subprocess.run([*compiler, "-g", "-O0", "-w", source, "-o", output], check=True)
    return output


def large_program(units: int) -> Path:
    def unit(n: int) -> Path:
        return compiled(["g++", "-std=c++17", "-c"], f"unit{n}.cpp", UNIT.format(n=n))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = [str(path) for path in pool.map(unit, range(units))]
    main = "namespace unit0 { int run(); }\nint main(int argc, char **) { return unit0::run(); }\n"
    return compiled(["g++", *objects], f"large{units}.cpp", main)


def batch_arguments(debugger: str, program: Path, commands: list[str]) -> list[str]:
    return [debugger, "-nx", "-batch", *(f"-ex={command}" for command in commands), str(program)]


def batch(debugger: str, program: Path, commands: list[str], proof: str) -> tuple[float, int]:
    """The best wall time of three, in seconds, and the peak memory in KiB."""
    arguments = batch_arguments(debugger, program, commands)
    results = []
    for _ in range(3):
        start = time.perf_counter()
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout
            output = process.stdout.read()
            usage = os.wait4(process.pid, 0)[2]
        results.append((time.perf_counter() - start, usage.ru_maxrss))
        if proof not in output:
            sys.exit(f"{debugger} did not print {proof!r}:\n{output}")
    return min(results)


def check(what: str, is_met: bool) -> bool:
    print(f"{what}: {'met' if is_met else 'MISSED'}", flush=True)
    return is_met


def start_up(wavedbg: str, program: Path) -> bool:
    commands = ["break main", "run", "bt"]
    (ours, our_memory), (gdbs, gdb_memory) = (
        batch(debugger, program, commands, "#0  main") for debugger in (wavedbg, "gdb")
    )
    print(f"start, break main, run, bt on {program.stat().st_size >> 20} MiB of C++")
    print(f"  wavedbg {ours:.2f} s, {our_memory >> 10} MiB")
    print(f"  gdb     {gdbs:.2f} s, {gdb_memory >> 10} MiB")
    return check("  half the time and memory", 2 * ours <= gdbs and 2 * our_memory <= gdb_memory)


def condition_rate(debugger: str, program: Path, few: str, many: str, extra_hits: int) -> float:
    """Counts the program's own work too, but not the start."""
    short, long = (
        batch(debugger, program, ["break work if item < 0", f"run {size}"], "exited normally")[0]
        for size in (few, many)
    )
    return extra_hits / (long - short)


def conditions(wavedbg: str, host: Path, kernel: Path) -> bool:
    lanes = condition_rate(wavedbg, kernel, "1", str(GROUPS + 1), 256 * GROUPS)
    hits = str(HOST_HITS)
    ours, gdbs = (condition_rate(it, host, "0", hits, HOST_HITS) for it in (wavedbg, "gdb"))
    print("false conditions a second")
    print(f"  wavedbg {lanes:,.0f} in lanes ({lanes / gdbs:.0f} times), {ours:,.0f} on the host")
    print(f"  gdb     {gdbs:,.0f} on the host")
    return check("  100 times GDB's rate", lanes >= 100 * gdbs)


def many_waves(wavedbg: str, kernel: Path) -> bool:
    arguments = [wavedbg, "-nx", "-q", "--cus", "256", "-ex=set confirm off", str(kernel)]
    pipe = subprocess.PIPE
    with subprocess.Popen(arguments, stdin=pipe, stdout=pipe, text=True) as process:

        def timed(command: str) -> tuple[float, list[str]]:
            assert process.stdin and process.stdout
            start = time.perf_counter()
            print(f"{command}\necho \\nend of output\\n", file=process.stdin, flush=True)
            lines = []
            while (line := process.stdout.readline()) not in ("end of output\n", ""):
                lines.append(line)
            return time.perf_counter() - start, lines

        timed("break work")
        timed("run 2048")
        results = {command: timed(command) for command in ("info threads", "delete", "continue")}
    waves = sum(" work (item=" in line for line in results["info threads"][1])
    print(f"{waves:,} waves at one breakpoint")
    for command, (seconds, _) in results.items():
        print(f"  {command:12} {seconds:.3f} s")
    has_ended = any("exited normally" in line for line in results["continue"][1])
    is_quick = all(seconds < 1 for seconds, _ in results.values())
    return check("  8,192 waves, each under a second", waves == 8192 and has_ended and is_quick)


def restarts(wavedbg: str, kernel: Path) -> bool:
    measure = "shell echo held $(grep VmRSS /proc/$PPID/status) $(ls /proc/$PPID/fd | wc -l)"
    commands = ["break work", *["run 1"] * 10, measure, *["run 1"] * RESTARTS, measure]
    arguments = batch_arguments(wavedbg, kernel, commands)
    output = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
    held = [line.split() for line in output.splitlines() if line.startswith("held ")]
    (memory, files), (last_memory, last_files) = ((int(it[2]), int(it[4])) for it in held)
    print(f"{RESTARTS} restarts, each stopped in a kernel")
    print(
        f"  {memory:,} KiB and {files} descriptors before, {last_memory:,} and {last_files} after"
    )
    has_run = output.count("hit Breakpoint 1") == 10 + RESTARTS
    return check("  flat", has_run and last_files == files and last_memory <= 1.05 * memory)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wavedbg")
    parser.add_argument("--units", type=int, default=48, help="source files in the large program")
    parser.add_argument("--program", type=Path, help="a large program to use instead")
    args = parser.parse_args()
    BUILD.mkdir(parents=True, exist_ok=True)
    host = compiled(["gcc"], "loop.c", HOST_LOOP)
    kernel = compiled(["hipcc", "--offload-arch=gfx90a"], "kernel.hip", KERNEL)
    results = [
        start_up(args.wavedbg, args.program or large_program(args.units)),
        conditions(args.wavedbg, host, kernel),
        many_waves(args.wavedbg, kernel),
        restarts(args.wavedbg, kernel),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
