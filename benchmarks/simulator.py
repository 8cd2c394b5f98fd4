#!/usr/bin/env python3
"""Measure the simulator. Exit status 1 if a target is missed.

Needs hipcc, tools/toolchain/install, g++, oclgrind, pocl-opencl-icd and ocl-icd-opencl-dev, and two
idle cores. The programs are built once, under target/benchmarks, and check their own results.
"""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from statistics import geometric_mean

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ROOT / "benchmarks/kernels"
BUILD = ROOT / "target/benchmarks/simulator"

Command = Sequence[str | Path]

COMPILERS: dict[str, Command] = {
    "host": ["g++"],
    "gfx90a": ["hipcc", "--offload-arch=gfx90a"],
    "gfx1100": [ROOT / "tools/toolchain/hipcc-clang22", "--offload-arch=gfx1100"],
}
# For each kernel: a size that takes Oclgrind a second or two, and one that takes us about 20 ms.
SIZES = {
    "saxpy": (1 << 19, 1 << 23),
    "sgemm": (128, 384),
    "reduce": (1 << 17, 1 << 22),
    "mandel": (128, 512),
    "histogram": (1 << 19, 1 << 23),
    "stencil": (512, 2048),
}
LAUNCHES = 20
ROUNDS = 3


@cache
def built(name: str, target: str) -> Path:
    output = BUILD / f"{Path(name).stem}-{target}"
    changed = max(source.stat().st_mtime for source in SOURCES.iterdir())
    if not output.exists() or output.stat().st_mtime < changed:
        libraries = ["-lOpenCL"] if target == "host" else []
        options = ["-O2", "-g", "-std=c++17", str(SOURCES / name), "-o", str(output), *libraries]
        subprocess.run([*COMPILERS[target], *options], check=True)
    return output


def figure(command: Command, *arguments: str | int) -> float:
    """Runs a program, and returns the number that it prints on a line of its own."""
    words = [*map(str, command), *map(str, arguments)]
    environment = {**os.environ, "POCL_MAX_PTHREAD_COUNT": "1"}
    done = subprocess.run(words, cwd=SOURCES, env=environment, capture_output=True, text=True)
    number = re.search(r"^\d+\.\d+$", done.stdout, re.MULTILINE)
    if done.returncode or not number:
        sys.exit(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return float(number[0])


def run(wavedbg: Path, name: str = "hip.cpp", target: str = "gfx90a", threads: int = 1) -> Command:
    return [wavedbg, "run", "--threads", str(threads), built(name, target)]


def times(title: str, command: Command, launches: int = LAUNCHES) -> list[float]:
    """The milliseconds of each kernel's fastest launch, at its small size."""
    row = [figure(command, kernel, small, launches) for kernel, (small, _) in SIZES.items()]
    show(title, row)
    return row


def race(commands: dict[str, Command]) -> list[list[float]]:
    """The same at the large sizes. The commands take turns, so that all meet the same noise."""
    rows: list[list[float]] = [[] for _ in commands]
    for kernel, (_, large) in SIZES.items():
        rounds = [
            [figure(command, kernel, large, LAUNCHES) for command in commands.values()]
            for _ in range(ROUNDS)
        ]
        for index, row in enumerate(rows):
            row.append(min(figures[index] for figures in rounds))
    for title, row in zip(commands, rows, strict=True):
        show(title, row)
    return rows


def show(title: str, row: list[float]) -> None:
    print(f"  {title:14}", *(f"{milliseconds:9.2f}" for milliseconds in row), flush=True)


def heading(title: str) -> None:
    print(f"{title:16}", *(f"{kernel:>9}" for kernel in SIZES))


def ratio(above: list[float], below: list[float]) -> float:
    return geometric_mean(above) / geometric_mean(below)


def check(what: str, is_met: bool) -> bool:
    print(f"  {what}: {'met' if is_met else 'MISSED'}", flush=True)
    return is_met


def peers(wavedbg: Path) -> bool:
    heading("one thread, ms")
    opencl = built("opencl.cpp", "host")
    oclgrind = times("Oclgrind", ["oclgrind", "--num-threads", "1", opencl], launches=1)
    pocl = times("PoCL", [opencl])
    results = []
    for target, least in [("gfx90a", 500), ("gfx1100", 300)]:
        ours = times(target, run(wavedbg, target=target))
        faster, slower = ratio(oclgrind, ours), ratio(ours, pocl)
        print(f"  {faster:.0f} times Oclgrind's speed, {slower:.2f} times PoCL's time")
        results.append(check(f"{least} times Oclgrind's speed", faster >= least))
    return all(results)


def checkers(wavedbg: Path) -> bool:
    heading("checking, ms")
    detector: Command = ["oclgrind", "--num-threads", "1", "--data-races"]
    oclgrind = times("Oclgrind", [*detector, built("opencl.cpp", "host")], launches=1)
    faster = ratio(oclgrind, times("gfx90a", [wavedbg, "check", built("hip.cpp", "gfx90a")]))
    return check(f"{faster:.0f} times its race detector's speed; 100 or more", faster >= 100)


def threads(wavedbg: Path) -> bool:
    heading("threads, ms")
    one, two = race({str(count): run(wavedbg, threads=count) for count in (1, 2)})
    faster = ratio(one, two)
    return check(f"two are {faster:.2f} times as fast as one; 1.7 or more", faster >= 1.7)


def debugger(wavedbg: Path) -> bool:
    heading("debugger, ms")
    commands = ["set history-budget 0", "set breakpoint pending on", "break never_launched", "run"]
    batch = ["-nx", "-batch", *(f"-ex={command}" for command in commands)]
    command: Command = [wavedbg, *batch, "--args", built("hip.cpp", "gfx90a")]
    plain, debugged = race({"run": run(wavedbg), "breakpoint": command})
    slower = ratio(debugged, plain)
    return check(f"{slower:.2f} times the time; 1.2 or less", slower <= 1.2)


def growth(wavedbg: Path) -> bool:
    print("ten times the work-groups")
    results = []
    for kernel in ("saxpy", "reduce", "histogram"):
        once, tenfold = (figure(run(wavedbg), kernel, n << 20, LAUNCHES) for n in (1, 10))
        what = f"{kernel} {once:.2f} and {tenfold:.2f} ms, {tenfold / once:.1f} times; 7 to 13"
        results.append(check(what, 7 <= tenfold / once <= 13))
    return all(results)


def matrix(wavedbg: Path) -> bool:
    size = 512
    print(f"a {size} by {size} product of halves with v_mfma_f32_32x32x8f16")
    for count in (1, 2):
        milliseconds = figure(run(wavedbg, "matrix.hip", threads=count), size, LAUNCHES)
        rate = 2 * size**3 / milliseconds / 1e6
        print(f"  --threads {count}: {milliseconds:.2f} ms, {rate:.1f} GFLOP/s")
    return True


def memory(wavedbg: Path) -> bool:
    print("peak memory after writing to 4,096 pages")
    dense, sparse = (figure(run(wavedbg, "sparse.hip"), size, 4096) for size in (16, 32 << 10))
    what = f"{dense:.0f} MiB in an allocation of 16 MiB, {sparse:.0f} MiB in one of 32 GiB"
    return check(f"{what}; at most 8 MiB more", sparse <= dense + 8)


PARTS: dict[str, Callable[[Path], bool]] = {
    part.__name__: part for part in (peers, checkers, threads, debugger, growth, matrix, memory)
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wavedbg", type=lambda path: Path(path).resolve())
    parser.add_argument("--only", action="append", choices=PARTS, help="run just these parts")
    args = parser.parse_args()
    BUILD.mkdir(parents=True, exist_ok=True)
    results = [PARTS[name](args.wavedbg) for name in args.only or PARTS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
