#!/usr/bin/env python3
"""Measure the memory that `wavedbg check` keeps for each byte that kernels touch.

Each pattern runs at two sizes, ten times apart. The figure is wavedbg's peak resident memory under
`check`, less that under `run`, over the bytes touched. Exit status 1 if any is above the limit.

Needs hipcc. The program is built once, under target/benchmarks.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "target/benchmarks/shadow"
LIMIT = 8
PATTERNS = ["coalesced", "tiled", "scattered", "bytes"]

# It writes a buffer and reads it back. Then it waits, so that its parent can be measured.
PROGRAM = """
#include <hip/hip_runtime.h>
#include <string>
__device__ size_t place(int pattern, size_t i, size_t n) {
  if (pattern == 't') return i / 16 % 64 * (n / 64) + i / 1024 * 16 + i % 16;
  return pattern == 's' ? i * 1000003 % n : i;
}
template <class T> __global__ void fill(T *data, int pattern, size_t n) {
  size_t i = blockIdx.x * 256ul + threadIdx.x;
  data[place(pattern, i, n)] = 1;
}
template <class T> __global__ void scan(T *data, int pattern, size_t n) {
  size_t i = blockIdx.x * 256ul + threadIdx.x;
  if (data[place(pattern, i, n)] != 1) __builtin_trap();
}
template <class T> void touch(int pattern, size_t bytes) {
  T *data;
  size_t n = bytes / sizeof(T);
  hipMalloc(&data, 4 * bytes);
  fill<<<n / 256, 256>>>(data, pattern, n);
  for (int round = 0; round < 2; round++) scan<<<n / 256, 256>>>(data, pattern, n);
}
int main(int, char **argv) {
  int pattern = argv[1][0];
  (pattern == 'b' ? touch<char> : touch<int>)(pattern, std::stoul(argv[2]));
  if (hipDeviceSynchronize()) return 1;
  puts("done"), fflush(stdout), getchar();
}
"""


def build() -> Path:
    source, program = BUILD / "touch.hip", BUILD / "touch"
    if not program.exists() or source.read_text() != PROGRAM:
        BUILD.mkdir(parents=True, exist_ok=True)
        source.write_text(PROGRAM)
        flags = ["-g", "-O2", "-w", "--offload-arch=gfx90a"]
        subprocess.run(["hipcc", *flags, source, "-o", program], check=True)
    return program


def peak_bytes(command: list[str]) -> int:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        assert process.stdout
        process.stdout.readline()
        status = Path(f"/proc/{process.pid}/status").read_text()
        _, errors = process.communicate("\n")
    peak = re.search(r"VmHWM:\s*(\d+) kB", status)
    if process.returncode or not peak:
        sys.exit(f"{' '.join(command)} failed with status {process.returncode}:\n{errors}")
    return int(peak[1]) << 10


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wavedbg")
    parser.add_argument("--mib", type=int, default=4, help="the smaller size (default: 4)")
    args = parser.parse_args()
    program, sizes, worst = str(build()), [args.mib, 10 * args.mib], 0.0
    print(f"{'':10}", *(f"{size:6} MiB" for size in sizes))
    for pattern in PATTERNS:
        ratios = []
        for size in (mib << 20 for mib in sizes):
            job = ["--threads", "1", program, pattern, str(size)]
            checked, plain = (peak_bytes([args.wavedbg, way, *job]) for way in ("check", "run"))
            ratios.append((checked - plain) / size)
        print(f"{pattern:10}", *(f"{ratio:9.1f}x" for ratio in ratios), flush=True)
        worst = max(worst, *ratios)
    return 0 if worst <= LIMIT else 1


if __name__ == "__main__":
    sys.exit(main())
