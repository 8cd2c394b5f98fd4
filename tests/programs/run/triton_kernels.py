"""Compiles Triton kernels with no GPU, and writes a launch file for each.

triton_kernels.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

ROWS, COLUMNS, SIDE = 6, 300, 64


@triton.jit
def softmax(out, rows, columns, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    column = tl.arange(0, BLOCK)
    index = tl.program_id(0) * columns + column
    row = tl.load(rows + index, mask=column < columns, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + index, powers / tl.sum(powers, axis=0), mask=column < columns)


@triton.jit
def square(out, matrix, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    index = tl.arange(0, BLOCK)[:, None] * BLOCK + tl.arange(0, BLOCK)[None, :]
    halves = tl.load(matrix + index)
    tl.store(out + index, tl.dot(halves, halves))


def write(kernel: triton.JITFunction, chip: str, block: int, grid: int, **given: str) -> None:
    """`given` has each parameter's type, then a space, then its table in the launch file."""
    signature = {name: text.split()[0] for name, text in given.items()} | {"BLOCK": "constexpr"}
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(2)}
    source = triton.compiler.ASTSource(kernel, signature, {"BLOCK": block}, aligned)
    compiled = triton.compile(source, target=GPUTarget("hip", chip, 64))
    (folder / f"{compiled.name}.hsaco").write_bytes(compiled.asm["hsaco"])
    tables = "\n  ".join(f"{{ {text.split(maxsplit=1)[1]} }}," for text in given.values())
    (folder / f"{compiled.name}.toml").write_text(f"""\
version = 1
code = "{compiled.name}.hsaco"
grid = {grid}
block = {compiled.metadata.num_warps * 64}
lds = {compiled.metadata.shared}
argument = [
  {tables}
  # Triton adds two pointers to scratch memory, which this kernel does not use.
  {{ type = "u64", value = 0 }},
  {{ type = "u64", value = 0 }},
]
""")


folder, random = Path(sys.argv[1]), np.random.default_rng(1)
np.save(folder / "rows.npy", random.normal(size=(ROWS, COLUMNS)).astype("f4"))
write(
    softmax,
    "gfx942",
    block=512,
    grid=ROWS,
    out=f'*fp32 type = "f32", shape = [{ROWS}, {COLUMNS}], save = "softmax.npy"',
    rows='*fp32 file = "rows.npy"',
    columns=f'i32 type = "i32", value = {COLUMNS}',
)
np.save(folder / "matrix.npy", random.integers(-9, 9, (SIDE, SIDE)).astype("f2"))
write(
    square,
    "gfx950",
    block=SIDE,
    grid=1,
    out=f'*fp32 type = "f32", shape = [{SIDE}, {SIDE}], save = "square.npy"',
    matrix='*fp16 file = "matrix.npy"',
)
