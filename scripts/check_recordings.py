#!/usr/bin/env python3
"""Holds the emulator's tensor cores to dot products that real GPUs gave, by running ptxas's code for each target.

    PYTHONPATH=build/python build/tools/bin/python scripts/check_recordings.py RECORDINGS.npz

The file has four f32 arrays for each set: SET.a and SET.b, with a row for each dot product, and SET.c and SET.d, where
the chip gave d = dot(a, b) + c. SET is TARGET.TYPE, such as sm_86.bf16, or TARGET.TYPE.f16 if the sums were f16. The
target sm_90a stands for wgmma, and any other for mma. No recordings come with Warpsmith.
"""

import argparse
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

import warpsmith

PTXAS = Path(sysconfig.get_path("purelib"), "nvidia/cu13/bin/ptxas")
TYPES: dict[str, Any] = {
    "f32": np.float32,
    "tf32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
}

# Each block has 32 records of 12 words: four of A, two of B, two spare, and four of C, which become D's.
KERNEL = """
.version 9.0
.target {target}
.address_size 64
.visible .entry product(.param .u64 records) {{
  .reg .b64 at, descriptor;
  .reg .b32 thread, block, lane, place, a<4>, b<2>, c<4>;
  .reg .pred first_warp;
  .shared .align 128 .b8 tile[256];
  mov.u32 thread, %tid.x; mov.u32 block, %ctaid.x; mov.u32 lane, %laneid; setp.lt.u32 first_warp, thread, 32;
  ld.param.u64 at, [records]; mad.wide.u32 at, block, 1536, at; mad.wide.u32 at, lane, 48, at;
  ld.global.v4.b32 {{a0, a1, a2, a3}}, [at]; ld.global.v2.b32 {{b0, b1}}, [at+16];
  ld.global.v4.b32 {{c0, c1, c2, c3}}, [at+32];
  {product}
  @first_warp st.global.v4.b32 [at+32], {{c0, c1, c2, c3}};
  ret;
}}
"""
MMA = "mma.sync.aligned.m16n8k{k}.row.col.{total}.{factor}.{factor}.{total} {c}, {{a0, a1, a2, a3}}, {{b0, b1}}, {c};"
WGMMA = """
  mov.u32 place, tile; cvt.u64.u32 descriptor, place; shr.u64 descriptor, descriptor, 4;
  or.b64 descriptor, descriptor, 0x80000; mad.lo.u32 place, lane, 4, place;
  @first_warp st.shared.b32 [place], b0; @first_warp st.shared.b32 [place+128], b1;
  fence.proxy.async; bar.sync 0; wgmma.fence.sync.aligned;
  wgmma.mma_async.sync.aligned.m64n8k{k}.{total}.{factor}.{factor} {c}, {{a0, a1, a2, a3}}, descriptor, 1, 1, 1{order};
  wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
"""


def compile_product(target: str, factor: str, total: str) -> bytes:
    size = np.dtype(TYPES[factor]).itemsize
    sums = "{c0, c1}" if total == "f16" else "{c0, c1, c2, c3}"
    template = WGMMA if target == "sm_90a" else MMA
    product = template.format(k=32 // size, total=total, factor=factor, c=sums, order=", 0" if size == 2 else "")
    with tempfile.TemporaryDirectory() as folder:
        ptx, cubin = Path(folder, "product.ptx"), Path(folder, "product.cubin")
        ptx.write_text(KERNEL.format(target=target, product=product))
        subprocess.run([PTXAS, f"-arch={target}", ptx, "-o", cubin], check=True)
        return cubin.read_bytes()


def fragments(rows: NDArray[np.float32], factor: str, blocks: int) -> NDArray[np.uint32]:
    """Eight rows for each block, padded with zeros to 32 bytes, as two registers of each lane."""
    padded = np.zeros((blocks * 8, 32 // np.dtype(TYPES[factor]).itemsize), TYPES[factor])
    padded[: len(rows), : rows.shape[1]] = rows.astype(TYPES[factor])
    return padded.view(np.uint32).reshape(blocks, 8, 2, 4).transpose(0, 1, 3, 2).reshape(blocks, 32, 2)


def emulate(name: str, a: NDArray[np.float32], b: NDArray[np.float32], c: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each block works out eight of the dot products, on the diagonal of its result."""
    target, factor, total = [*name.split("."), "f32"][:3]
    blocks = -(-len(a) // 8)
    records = np.zeros((blocks, 32, 12), np.uint32)
    records[..., 0:4:2] = fragments(a, factor, blocks)
    records[..., 4:6] = fragments(b, factor, blocks)
    block, row = np.divmod(np.arange(len(a)), 8)
    diagonal = block, row * 4 + row // 2, row % 2
    sums = records[..., 8:].view(TYPES[total])
    sums[diagonal] = c
    cubin = compile_product(target, factor, total)
    warpsmith.launch(cubin, "product", [records], grid=blocks, block=128 if target == "sm_90a" else 32)
    return np.asarray(sums[diagonal], np.float32)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recordings", type=Path)
    recordings = np.load(parser.parse_args().recordings)
    wrong = 0
    for name in sorted(key.removesuffix(".d") for key in recordings if key.endswith(".d")):
        a, b, c, d = (recordings[f"{name}.{part}"].astype(np.float32) for part in "abcd")
        same = int(np.count_nonzero(emulate(name, a, b, c).view(np.uint32) == d.view(np.uint32)))
        print(f"{name:20} {same:,} of {len(d):,} have the chip's bits")
        wrong += len(d) - same
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
