"""Compiles a Triton kernel for gfx942 with no GPU, and writes a launch file that runs it.

    triton_softmax.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

ROWS, COLUMNS = 6, 300


@triton.jit
def softmax(out, rows, columns, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    column = tl.arange(0, BLOCK)
    index = tl.program_id(0) * columns + column
    row = tl.load(rows + index, mask=column < columns, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + index, powers / tl.sum(powers, axis=0), mask=column < columns)


folder = Path(sys.argv[1])
signature = {"out": "*fp32", "rows": "*fp32", "columns": "i32", "BLOCK": "constexpr"}
source = triton.compiler.ASTSource(softmax, signature, constexprs={"BLOCK": 512})
kernel = triton.compile(source, target=GPUTarget("hip", "gfx942", 64))
(folder / "softmax.hsaco").write_bytes(kernel.asm["hsaco"])
np.save(folder / "in.npy", np.random.default_rng(1).normal(size=(ROWS, COLUMNS)).astype("f4"))
(folder / "softmax.toml").write_text(f"""\
version = 1
code = "softmax.hsaco"
grid = {ROWS}
block = {kernel.metadata.num_warps * 64}
lds = {kernel.metadata.shared}
argument = [
  {{ type = "f32", shape = [{ROWS}, {COLUMNS}], save = "out.npy" }},
  {{ file = "in.npy" }},
  {{ type = "i32", value = {COLUMNS} }},
  # Triton adds two pointers to scratch memory, which this kernel does not use.
  {{ type = "u64", value = 0 }},
  {{ type = "u64", value = 0 }},
]
""")
