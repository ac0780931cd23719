"""Points in space: forces, distances and orbits."""

import math
from typing import Any

import numpy as np

from .program import Array, Program, prange


def n_body(position: Array, mass: Array) -> Any:
    apart = position[None, :, :] - position[:, None, :]
    squared = (apart**2).sum(axis=2) + 0.01
    pull = mass / (squared * np.sqrt(squared))
    return (apart * pull[:, :, None]).sum(axis=1)


def n_body_loops(position: Array, mass: Array) -> Array:
    acceleration = np.empty_like(position)
    for i in prange(len(mass)):
        ax = ay = az = 0.0
        for j in range(len(mass)):
            x, y, z = position[j, 0] - position[i, 0], position[j, 1] - position[i, 1], position[j, 2] - position[i, 2]
            squared = x * x + y * y + z * z + 0.01
            pull = mass[j] / (squared * math.sqrt(squared))
            ax, ay, az = ax + x * pull, ay + y * pull, az + z * pull
        acceleration[i, 0], acceleration[i, 1], acceleration[i, 2] = ax, ay, az
    return acceleration


def distances(a: Array, b: Array) -> Any:
    return np.sqrt(((a[:, None, :] - b[None, :, :]) ** 2).sum(axis=-1))


def distances_loops(a: Array, b: Array) -> Array:
    out = np.empty((len(a), len(b)))
    for i in prange(len(a)):
        for j in range(len(b)):
            squared = 0.0
            for k in range(a.shape[1]):
                squared += (a[i, k] - b[j, k]) ** 2
            out[i, j] = math.sqrt(squared)
    return out


def lennard_jones(x: Array, y: Array) -> Any:
    r = np.sqrt((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2 + 0.8)
    return np.sum(4 * ((1 / r) ** 12 - (1 / r) ** 6))


def lennard_jones_loops(x: Array, y: Array) -> float:
    energy = 0.0
    for i in prange(len(x)):
        for j in range(len(x)):
            r = math.sqrt((x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 + 0.8)
            energy += 4 * ((1 / r) ** 12 - (1 / r) ** 6)
    return energy


def great_circle(latitude: Array, longitude: Array, to_latitude: float, to_longitude: float) -> Any:
    north, east = np.radians(latitude - to_latitude), np.radians(longitude - to_longitude)
    across = np.cos(np.radians(latitude)) * np.cos(np.radians(to_latitude))
    return 2 * 6371 * np.arcsin(np.sqrt(np.sin(north / 2) ** 2 + across * np.sin(east / 2) ** 2))


def great_circle_loops(latitude: Array, longitude: Array, to_latitude: float, to_longitude: float) -> Array:
    out = np.empty_like(latitude)
    for i in prange(len(out)):
        north, east = math.radians(latitude[i] - to_latitude), math.radians(longitude[i] - to_longitude)
        across = math.cos(math.radians(latitude[i])) * math.cos(math.radians(to_latitude))
        out[i] = 2 * 6371 * math.asin(math.sqrt(math.sin(north / 2) ** 2 + across * math.sin(east / 2) ** 2))
    return out


def bouncing(height: Array, speed: Array, dt: float, steps: int) -> Array:
    """It writes its arguments."""
    for _ in range(steps):
        speed -= (9.8 + 0.1 * speed) * dt
        height += speed * dt
        below = height < 0
        height[below] = -height[below]
        speed[below] *= -0.9
    return height


def bouncing_loops(height: Array, speed: Array, dt: float, steps: int) -> Array:
    for _ in range(steps):
        for i in prange(len(height)):
            v = speed[i] - (9.8 + 0.1 * speed[i]) * dt
            h = height[i] + v * dt
            height[i], speed[i] = (-h, v * -0.9) if h < 0 else (h, v)
    return height


def bouncing_jax(jax: Any, height: Any, speed: Any, dt: float, steps: int) -> Any:
    def step(_: int, state: Any) -> Any:
        v = state[1] - (9.8 + 0.1 * state[1]) * dt
        h = state[0] + v * dt
        return jax.numpy.where(h < 0, -h, h), jax.numpy.where(h < 0, v * -0.9, v)

    return jax.lax.fori_loop(0, steps, step, (height, speed))[0]


def mandelbrot(real: Array, imaginary: Array, steps: int) -> Array:
    x: Array = np.zeros((len(imaginary), len(real)))
    y = np.zeros_like(x)
    count = np.zeros(x.shape, np.int32)
    for _ in range(steps):
        inside = x * x + y * y <= 4
        x, y = np.where(inside, x * x - y * y + real, x), np.where(inside, 2 * x * y + imaginary[:, None], y)
        count += inside
    return count


def mandelbrot_loops(real: Array, imaginary: Array, steps: int) -> Array:
    """It leaves each point as soon as it can, which array code cannot do."""
    count = np.empty((len(imaginary), len(real)), np.int32)
    for i in prange(len(imaginary)):
        for j in range(len(real)):
            x, y, taken = 0.0, 0.0, 0
            while taken < steps and x * x + y * y <= 4:
                x, y, taken = x * x - y * y + real[j], 2 * x * y + imaginary[i], taken + 1
            count[i, j] = taken
    return count


def mandelbrot_jax(jax: Any, real: Any, imaginary: Any, steps: int) -> Any:
    def step(_: int, state: Any) -> Any:
        x, y, count = state
        inside, where = x * x + y * y <= 4, jax.numpy.where
        return where(inside, x * x - y * y + real, x), where(inside, 2 * x * y + imaginary[:, None], y), count + inside

    zeros = jax.numpy.zeros((len(imaginary), len(real)))
    return jax.lax.fori_loop(0, steps, step, (zeros, zeros, zeros.astype(np.int32)))[2]


PROGRAMS = [
    Program(n_body, n_body_loops, lambda r, n: (r.normal(size=(n, 3)), r.random(n)), 1000),
    Program(distances, distances_loops, lambda r, n: (r.random((n, 3)), r.random((n, 3))), 1200),
    Program(lennard_jones, lennard_jones_loops, lambda r, n: (30 * r.random(n), 30 * r.random(n)), 1200),
    Program(
        great_circle,
        great_circle_loops,
        lambda r, n: (r.uniform(-80, 80, n), r.uniform(-180, 180, n), 51.5, -0.1),
        1_000_000,
    ),
    Program(
        bouncing,
        bouncing_loops,
        lambda r, n: (r.random(n), r.normal(size=n), 0.05, 10 if n > 16 else 1),
        500_000,
        jax=bouncing_jax,
    ),
    Program(
        mandelbrot,
        mandelbrot_loops,
        lambda _, n: (np.linspace(-2, 0.6, n), np.linspace(-1.2, 1.2, n), n // 10),
        500,
        jax=mandelbrot_jax,
    ),
]
