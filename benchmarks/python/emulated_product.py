"""The processor time of Triton's f16 matrix product on the emulator, on one thread, with the checks on and off."""

import argparse
import time
from typing import Any

import numpy as np
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import warpsmith


def product(a: tl.tensor, b: tl.tensor, c: tl.tensor, n: tl.tensor, tile: tl.constexpr, depth: tl.constexpr) -> None:
    rows = tl.program_id(0) * tile + tl.arange(0, tile)
    columns = tl.program_id(1) * tile + tl.arange(0, tile)
    ks = tl.arange(0, depth)
    left = a + rows[:, None] * n + ks[None, :]
    right = b + ks[:, None] * n + columns[None, :]
    sums = tl.zeros((tile, tile), tl.float32)
    for k in range(0, n, depth):
        sums = tl.dot(tl.load(left, ks[None, :] < n - k, 0.0), tl.load(right, ks[:, None] < n - k, 0.0), sums)
        left += depth
        right += depth * n
    tl.store(c + rows[:, None] * n + columns[None, :], sums.to(tl.float16))


def compile_product(sm: int, tile: int) -> Any:
    types = {"a": "*fp16", "b": "*fp16", "c": "*fp16", "n": "i32", "tile": "constexpr", "depth": "constexpr"}
    aligned = {(position,): [["tt.divisibility", 16]] for position in range(4)}
    source = ASTSource(triton.jit(product), types, {"tile": tile, "depth": 32}, aligned)
    return triton.compile(source, target=GPUTarget("cuda", sm, 32), options={"num_warps": 4, "num_stages": 3})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1024, help="a multiple of the tile")
    parser.add_argument("--tiles", type=int, nargs="+", default=[128, 64])
    parser.add_argument("--sms", type=int, nargs="+", default=[86, 90, 120])
    options = parser.parse_args()
    a, b = np.random.default_rng(0).standard_normal((2, options.size, options.size)).astype(np.float16)
    expected = a.astype(np.float32) @ b.astype(np.float32)
    for sm in options.sms:
        for tile in options.tiles:
            kernel = compile_product(sm, tile)
            for checks in (True, False):
                c = np.zeros_like(a)
                arguments = [a, b, c, np.int32(options.size), np.uint64(0), np.uint64(0)]  # Triton adds two pointers.
                grid = [options.size // tile] * 2
                start = time.thread_time()
                counts = warpsmith.launch(
                    kernel.asm["cubin"],
                    "product",
                    arguments,
                    grid=grid,
                    block=128,
                    shared=kernel.metadata.shared,
                    checks=checks,
                    threads=1,
                )
                seconds = time.thread_time() - start
                np.testing.assert_allclose(c, expected, rtol=1e-3, atol=1e-2)
                case = f"sm_{sm}, tiles of {tile}, checks {'on' if checks else 'off'}"
                print(f"{case}: {seconds:.2f} s for {counts.warp_instructions:,} instructions")


if __name__ == "__main__":
    main()
