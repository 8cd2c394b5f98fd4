#!/usr/bin/env python3
"""Measure `wavedbg triage` on large debug-agent logs. Exit status 1 if a target is missed.

The targets: a 100 MB log takes under 200 MB of memory, and time in proportion to its size.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable

MB = 1_000_000
SIZES = (25 * MB, 100 * MB)
MEMORY_TARGET = 200 * MB
# How much more a byte may cost in the larger log than in the smaller.
GROWTH_TARGET = 1.5

ENTRY = 0x7F00_0040_1000
LANES = " ".join(f"[{lane}] {lane * 4:08x}" for lane in range(64))
REGISTERS = "vector registers:\n" + "".join(f"    v{n}: {LANES}\n" for n in range(64))


def heading(wave: int, pc: int) -> str:
    kernel = f"(kernel_code_entry={ENTRY:#x} <k(int*)>)"
    return f"{'-' * 56}\nwave_{wave}: pc={pc:#x} {kernel} (stopped, reason: MEMORY_VIOLATION)\n"


def listing(pc: int) -> str:
    rows = (
        f"{' => ' if at == pc else '    '}{at:#x} <+{at - ENTRY}>:    v_mov_b32_e32 v0, v1\n"
        for at in range(pc, pc + 48, 4)
    )
    return f"Disassembly for function k(int*):\n{''.join(rows)}End of disassembly.\n"


def whole(wave: int) -> str:
    pc = ENTRY + wave % 40 * 4
    return heading(wave, pc) + REGISTERS + listing(pc)


def decorated(wave: int) -> str:
    lines = whole(wave).splitlines()
    return "".join(f"[{wave:8}.000100] \x1b[31m{line}\x1b[0m\r\n" for line in lines)


def scattered(wave: int) -> str:
    pc = ENTRY + wave % 90_000 * 48
    return heading(wave, pc) + listing(pc)


LOGS: dict[str, Callable[[int], str]] = {
    "as the agent writes it": whole,
    "with colour, prefixes and CRLF": decorated,
    "no registers, 90,000 PCs": scattered,
}


def measure(wavedbg: str, wave_text: Callable[[int], str], size: int) -> tuple[float, int]:
    """Processor seconds and peak bytes."""
    with tempfile.NamedTemporaryFile("w") as log:
        waves = written = 0
        while written < size:
            written += log.write(wave_text(waves))
            waves += 1
        log.flush()
        with subprocess.Popen([wavedbg, "triage", log.name], stdout=subprocess.PIPE) as child:
            report = child.stdout.read() if child.stdout else b""
            usage = os.wait4(child.pid, 0)[2]
    if not report.startswith(f"{waves} waves in ".encode()):
        sys.exit(f"expected {waves} waves, but triage said: {report[:200]!r}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wavedbg")
    wavedbg = parser.parse_args().wavedbg
    missed = False
    for name, wave_text in LOGS.items():
        (short, _), (long, memory) = (measure(wavedbg, wave_text, size) for size in SIZES)
        growth = (long / SIZES[1]) / (short / SIZES[0])
        is_met = memory < MEMORY_TARGET and growth < GROWTH_TARGET
        missed |= not is_met
        print(
            f"{name:32} 25 MB: {short:5.2f} s   100 MB: {long:5.2f} s, {memory / MB:4.0f} MB",
            "" if is_met else "  MISSED",
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
