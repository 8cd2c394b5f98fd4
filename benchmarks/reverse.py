#!/usr/bin/env python3
"""Measure what history costs. Exit status 1 if a target is missed.

Each kernel runs at least 100 million wave-instructions, to a breakpoint in the work-group that ends
last. Times are the debugger's CPU time, the best of several runs. Needs hipcc; the programs are
built once, under target/benchmarks.
"""

import argparse
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "target/benchmarks/reverse"
MIB = 1 << 20
INSTRUCTIONS = 100_000_000

SOURCE = """\
#include <hip/hip_runtime.h>
__device__ unsigned groups_done, last_group;
#define FINISH if (threadIdx.x == 0 && atomicAdd(&groups_done, 1) == gridDim.x - 1)

// A product of square matrices, by tiles in LDS.
__global__ void matrix(float *out, const float *in, int n) {
  __shared__ float a[16][16], b[16][16];
  int x = threadIdx.x % 16, y = threadIdx.x / 16;
  int row = blockIdx.x / (n / 16) * 16 + y, column = blockIdx.x % (n / 16) * 16 + x;
  float sum = 0;
  for (int tile = 0; tile < n; tile += 16) {
    a[y][x] = in[row * n + tile + x];
    b[y][x] = in[(tile + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += a[y][k] * b[k][x];
    __syncthreads();
  }
  out[row * n + column] = sum;
  FINISH
    last_group = blockIdx.x;  // matrix
}

// Rewrites 16 MiB again and again, so that every checkpoint has pages to save.
__global__ void sweep(float *out, const float *in, int passes) {
  for (int pass = 0; pass < passes; pass++)
    for (int i = blockIdx.x * 256 + threadIdx.x; i < 4 << 20; i += gridDim.x * 256)
      out[i] = out[i] + in[i];
  FINISH
    last_group = blockIdx.x;  // sweep
}

int main(int, char **argv) {
  float *out, *in;
  hipMalloc(&out, 16 << 20);
  hipMalloc(&in, 16 << 20);
  // Not zeros, which history saves for nothing.
  hipMemset(out, 0x3c, 16 << 20);
  hipMemset(in, 0x3c, 16 << 20);
  int size = atoi(argv[2]);
  if (argv[1][0] == 'm') matrix<<<size * size / 256, 256>>>(out, in, size);
  else sweep<<<64, 256>>>(out, in, size);
  return hipDeviceSynchronize();
}
"""


@dataclass(frozen=True)
class Workload:
    kernel: str
    level: str
    size: int


WORKLOADS = [
    Workload("matrix", "-O2", 1168),
    Workload("matrix", "-O0", 448),
    Workload("sweep", "-O2", 96),
]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    instructions: int = 0
    step_seconds: float = 0
    jump_seconds: float = 0


class Debugger:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process

    def cpu_seconds(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[0]) / 1e9

    def peak_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) << 10

    def run(self, command: str, proof: str = "") -> tuple[float, re.Match[str]]:
        """The command's CPU time, and where its output matches `proof`."""
        assert self.process.stdin
        assert self.process.stdout
        start, output = self.cpu_seconds(), ""
        print(f"{command}\necho \\nend of output\\n", file=self.process.stdin, flush=True)
        while (line := self.process.stdout.readline()) not in ("end of output\n", ""):
            output += line
        if not (match := re.search(proof, output)):
            sys.exit(f"{command!r} did not print {proof!r}:\n{output}")
        return self.cpu_seconds() - start, match


def compiled(level: str) -> Path:
    source, program = BUILD / f"kernels{level}.hip", BUILD / f"kernels{level}"
    if not program.exists() or source.read_text() != SOURCE:
        source.write_text(SOURCE)
        flags = ["--offload-arch=gfx90a", "-g", level, "-w"]
        subprocess.run(["hipcc", *flags, source, "-o", program], check=True)
    return program


def measure(wavedbg: str, workload: Workload, budget: int) -> Run:
    program = compiled(workload.level)
    last_line = SOURCE[: SOURCE.index(f"// {workload.kernel}\n")].count("\n") + 1
    arguments = [wavedbg, "-nx", "-q", "-ex=set confirm off", str(program)]
    pipe = subprocess.PIPE
    with subprocess.Popen(arguments, stdin=pipe, stdout=pipe, text=True) as process:
        debugger = Debugger(process)
        debugger.run(f"set history-budget {budget}")
        debugger.run(f"tbreak {workload.kernel}")
        debugger.run(f"run {workload.kernel} {workload.size}", "hit Temporary breakpoint 1")
        debugger.run(f"tbreak {program.name}.hip:{last_line}")
        seconds, _ = debugger.run("continue", "hit Temporary breakpoint 2")
        if budget == 0:
            return Run(seconds, debugger.peak_bytes())
        _, present = debugger.run("info history", r"the present, moment (\d+)")
        step_seconds, _ = debugger.run("reverse-step", r"\n?\d+\t")
        _, start = debugger.run("info history", r"to moment (\d+).*\n.*before the present")
        jump_seconds, _ = debugger.run(f"record goto {(int(start[1]) + int(present[1])) // 2}")
        return Run(seconds, debugger.peak_bytes(), int(present[1]), step_seconds, jump_seconds)


def check(what: str, is_met: bool) -> bool:
    print(f"  {what}: {'met' if is_met else 'MISSED'}", flush=True)
    return is_met


def benchmark(wavedbg: str, workload: Workload, runs: int, small_budget: int) -> bool:
    pairs = [[measure(wavedbg, workload, it) for it in (0, 1024 * MIB)] for _ in range(runs)]
    off, on = (min(column, key=lambda run: run.seconds) for column in zip(*pairs, strict=True))
    step = min(run.step_seconds for _, run in pairs)
    tight = measure(wavedbg, workload, small_budget)
    taken, tightly_taken = (run.peak_bytes - off.peak_bytes for run in (on, tight))
    print(f"{workload.kernel} at {workload.level}: {on.instructions:,} wave-instructions")
    print(f"  history off {off.seconds:.2f} s, on {on.seconds:.2f} s")
    print(f"  reverse-step {step * 1000:.1f} ms, {tight.step_seconds * 1000:.1f} ms when thinned")
    jump, tight_jump = (run.jump_seconds * 1000 for run in (on, tight))
    print(f"  going to the middle {jump:.0f} ms, {tight_jump:.0f} ms when thinned")
    ratio, share = on.seconds / off.seconds, off.seconds / step
    results = [
        check(f"at least {INSTRUCTIONS:,} wave-instructions", on.instructions >= INSTRUCTIONS),
        check(f"recording takes {ratio:.2f} times as long, of 1.3", ratio <= 1.3),
        check(f"reverse-step takes 1/{share:.0f} of the run, of 1/50", share >= 50),
        check(f"{taken / MIB:.0f} MiB more at the peak, of 1024", taken <= 1024 * MIB),
        check(
            f"{tightly_taken / MIB:.0f} MiB more at the peak, of {small_budget // MIB}",
            tightly_taken <= small_budget,
        ),
    ]
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wavedbg")
    parser.add_argument("--runs", type=int, default=3, help="with and without history")
    parser.add_argument("--budget", type=int, default=64, help="the small budget, in MiB")
    args = parser.parse_args()
    BUILD.mkdir(parents=True, exist_ok=True)
    results = [benchmark(args.wavedbg, it, args.runs, args.budget * MIB) for it in WORKLOADS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
