"""Stencils and time steps, in one to three axes."""

from typing import Any

import numpy as np

from .program import Array, Program, Random, prange


def heat_1d(u: Array, rate: float, steps: int) -> Array:
    u = u.copy()
    for _ in range(steps):
        u[1:-1] += rate * (u[2:] - 2 * u[1:-1] + u[:-2])
    return u


def heat_1d_loops(u: Array, rate: float, steps: int) -> Array:
    old, new = u.copy(), u.copy()
    for _ in range(steps):
        for i in prange(len(u) - 2):
            # With signed indices, numba would allow for negative ones, and take several times as long.
            middle, right = np.uint64(i + 1), np.uint64(i + 2)
            new[middle] = old[middle] + rate * (old[right] - 2 * old[middle] + old[i])
        old, new = new, old
    return old


def heat_1d_jax(jax: Any, u: Any, rate: float, steps: int) -> Any:
    return jax.lax.fori_loop(0, steps, lambda _, u: u.at[1:-1].add(rate * (u[2:] - 2 * u[1:-1] + u[:-2])), u)


def jacobi_2d(u: Array, source: Array, steps: int) -> Array:
    u, new = u.copy(), u.copy()
    for _ in range(steps):
        new[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] + source[1:-1, 1:-1])
        u, new = new, u
    return u


def jacobi_2d_loops(u: Array, source: Array, steps: int) -> Array:
    u, new = u.copy(), u.copy()
    for _ in range(steps):
        for i in prange(u.shape[0] - 2):
            for j in range(u.shape[1] - 2):
                around = u[i, j + 1] + u[i + 2, j + 1] + u[i + 1, j] + u[i + 1, j + 2]
                new[i + 1, j + 1] = 0.25 * (around + source[i + 1, j + 1])
        u, new = new, u
    return u


def jacobi_2d_jax(jax: Any, u: Any, source: Any, steps: int) -> Any:
    def step(_: int, u: Any) -> Any:
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        return u.at[1:-1, 1:-1].set(0.25 * (around + source[1:-1, 1:-1]))

    return jax.lax.fori_loop(0, steps, step, u)


def laplacian_3d(u: Array, spacing: float) -> Array:
    middle = u[1:-1, 1:-1, 1:-1]
    along_x = u[2:, 1:-1, 1:-1] - 2 * middle + u[:-2, 1:-1, 1:-1]
    along_y = u[1:-1, 2:, 1:-1] - 2 * middle + u[1:-1, :-2, 1:-1]
    along_z = u[1:-1, 1:-1, 2:] - 2 * middle + u[1:-1, 1:-1, :-2]
    return (along_x + along_y + along_z) / spacing**2


def laplacian_3d_loops(u: Array, spacing: float) -> Array:
    out = np.empty((u.shape[0] - 2, u.shape[1] - 2, u.shape[2] - 2))
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            for k in range(out.shape[2]):
                middle = u[i + 1, j + 1, k + 1]
                along_x = u[i + 2, j + 1, k + 1] - 2 * middle + u[i, j + 1, k + 1]
                along_y = u[i + 1, j + 2, k + 1] - 2 * middle + u[i + 1, j, k + 1]
                along_z = u[i + 1, j + 1, k + 2] - 2 * middle + u[i + 1, j + 1, k]
                out[i, j, k] = (along_x + along_y + along_z) / spacing**2
    return out


def maxwell_2d(ex: Array, ey: Array, hz: Array, steps: int) -> Array:
    """It writes its arguments."""
    for _ in range(steps):
        ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
    return hz


def maxwell_2d_loops(ex: Array, ey: Array, hz: Array, steps: int) -> Array:
    rows, columns = hz.shape
    for _ in range(steps):
        for i in prange(rows):
            if i > 0:
                for j in range(columns):
                    ey[i, j] -= 0.5 * (hz[i, j] - hz[i - 1, j])
            for j in range(columns - 1):
                ex[i, j + 1] -= 0.5 * (hz[i, j + 1] - hz[i, j])
        for i in prange(rows - 1):
            for j in range(columns - 1):
                hz[i, j] -= 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j])
    return hz


def maxwell_2d_jax(jax: Any, ex: Any, ey: Any, hz: Any, steps: int) -> Any:
    def step(_: int, fields: Any) -> Any:
        ex, ey, hz = fields
        ey = ey.at[1:, :].add(-0.5 * (hz[1:, :] - hz[:-1, :]))
        ex = ex.at[:, 1:].add(-0.5 * (hz[:, 1:] - hz[:, :-1]))
        return ex, ey, hz.at[:-1, :-1].add(-0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]))

    return jax.lax.fori_loop(0, steps, step, (ex, ey, hz))[2]


def _periodic_laplacian(z: Array) -> Array:
    return np.roll(z, 1, 0) + np.roll(z, -1, 0) + np.roll(z, 1, 1) + np.roll(z, -1, 1) - 4 * z


def gray_scott(u: Array, v: Array, steps: int) -> tuple[Array, Array]:
    u, v = u.copy(), v.copy()
    for _ in range(steps):
        reaction = u * v * v
        u += 0.16 * _periodic_laplacian(u) - reaction + 0.035 * (1 - u)
        v += 0.08 * _periodic_laplacian(v) + reaction - 0.1 * v
    return u, v


def gray_scott_loops(u: Array, v: Array, steps: int) -> tuple[Array, Array]:
    n, m = u.shape
    u, v, next_u, next_v = u.copy(), v.copy(), np.empty_like(u), np.empty_like(v)
    for _ in range(steps):
        for i in prange(n):
            up, down = (i + n - 1) % n, (i + 1) % n
            for j in range(m):
                left, right = j - 1, j + 1 if j + 1 < m else 0
                a, b = u[i, j], v[i, j]
                around_u = u[up, j] + u[down, j] + u[i, left] + u[i, right] - 4 * a
                around_v = v[up, j] + v[down, j] + v[i, left] + v[i, right] - 4 * b
                next_u[i, j] = a + (0.16 * around_u - a * b * b + 0.035 * (1 - a))
                next_v[i, j] = b + (0.08 * around_v + a * b * b - 0.1 * b)
        u, v, next_u, next_v = next_u, next_v, u, v
    return u, v


def gray_scott_jax(jax: Any, u: Any, v: Any, steps: int) -> Any:
    def around(z: Any) -> Any:
        return sum(jax.numpy.roll(z, shift, axis) for axis in (0, 1) for shift in (1, -1)) - 4 * z

    def step(_: int, fields: Any) -> Any:
        u, v = fields
        return u + (0.16 * around(u) - u * v * v + 0.035 * (1 - u)), v + (0.08 * around(v) + u * v * v - 0.1 * v)

    return jax.lax.fori_loop(0, steps, step, (u, v))


def life(board: Array, steps: int) -> Array:
    for _ in range(steps):
        neighbours = sum(np.roll(board, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j)
        board = ((neighbours == 3) | ((board == 1) & (neighbours == 2))).astype(np.uint8)
    return board


def life_loops(board: Array, steps: int) -> Array:
    n, m = board.shape
    old, new = board.copy(), np.empty_like(board)
    for _ in range(steps):
        for i in prange(n):
            up, row, down = old[(i + n - 1) % n], old[i], old[(i + 1) % n]
            for j in range(m):
                a, b = j - 1, j + 1 if j + 1 < m else 0
                neighbours = up[a] + up[j] + up[b] + row[a] + row[b] + down[a] + down[j] + down[b]
                new[i, j] = (neighbours == 3) | ((row[j] == 1) & (neighbours == 2))
        old, new = new, old
    return old


def life_jax(jax: Any, board: Any, steps: int) -> Any:
    def step(_: int, board: Any) -> Any:
        neighbours = sum(jax.numpy.roll(board, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j)
        return ((neighbours == 3) | ((board == 1) & (neighbours == 2))).astype(np.uint8)

    return jax.lax.fori_loop(0, steps, step, board)


def _squares(random: Random, count: int, n: int) -> tuple[Array, ...]:
    return tuple(random.random((n, n)) for _ in range(count))


def _steps(n: int) -> int:
    """A first result is that of one step."""
    return 10 if n > 16 else 1


PROGRAMS = [
    Program(heat_1d, heat_1d_loops, lambda r, n: (r.random(n), 0.2, _steps(n)), 1_000_000, jax=heat_1d_jax),
    Program(jacobi_2d, jacobi_2d_loops, lambda r, n: (*_squares(r, 2, n), _steps(n)), 1000, jax=jacobi_2d_jax),
    Program(laplacian_3d, laplacian_3d_loops, lambda r, n: (r.random((n, n, n)), 0.1), 128),
    Program(maxwell_2d, maxwell_2d_loops, lambda r, n: (*_squares(r, 3, n), _steps(n)), 700, jax=maxwell_2d_jax),
    Program(gray_scott, gray_scott_loops, lambda r, n: (*_squares(r, 2, n), _steps(n)), 500, jax=gray_scott_jax),
    Program(life, life_loops, lambda r, n: (r.integers(0, 2, (n, n), np.uint8), _steps(n)), 1000, jax=life_jax),
]
