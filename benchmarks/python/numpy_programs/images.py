"""Work on 8-bit pictures, whose axes are height, width and channel."""

import math
from typing import Any

import numpy as np

from .program import Array, Program, Random, prange


def edges(picture: Array) -> Any:
    grey = 0.299 * picture[..., 0] + 0.587 * picture[..., 1] + 0.114 * picture[..., 2]
    left, right = (side[:-2] + 2 * side[1:-1] + side[2:] for side in (grey[:, :-2], grey[:, 2:]))
    top, bottom = (side[:, :-2] + 2 * side[:, 1:-1] + side[:, 2:] for side in (grey[:-2], grey[2:]))
    return np.minimum(np.sqrt((right - left) ** 2 + (bottom - top) ** 2), 255).astype(np.uint8)


def edges_loops(picture: Array) -> Array:
    height, width, _ = picture.shape
    grey, out = np.empty((height, width)), np.empty((height - 2, width - 2), np.uint8)
    for i in prange(height):
        for j in range(width):
            grey[i, j] = 0.299 * picture[i, j, 0] + 0.587 * picture[i, j, 1] + 0.114 * picture[i, j, 2]
    for i in prange(height - 2):
        for j in range(width - 2):
            left = grey[i, j] + 2 * grey[i + 1, j] + grey[i + 2, j]
            right = grey[i, j + 2] + 2 * grey[i + 1, j + 2] + grey[i + 2, j + 2]
            top = grey[i, j] + 2 * grey[i, j + 1] + grey[i, j + 2]
            bottom = grey[i + 2, j] + 2 * grey[i + 2, j + 1] + grey[i + 2, j + 2]
            out[i, j] = min(math.sqrt((right - left) ** 2 + (bottom - top) ** 2), 255)
    return out


def box_blur(picture: Array) -> Any:
    height, width, _ = picture.shape
    padded = np.pad(picture, ((1, 1), (1, 1), (0, 0)), mode="edge").astype(np.uint16)
    total = np.zeros(picture.shape, np.uint16)
    for i in range(3):
        for j in range(3):
            total += padded[i : i + height, j : j + width]
    return (total // 9).astype(np.uint8)


def box_blur_loops(picture: Array) -> Array:
    height, width, channels = picture.shape
    out = np.empty_like(picture)
    for i in prange(height):
        up, row, down = picture[max(i - 1, 0)], picture[i], picture[min(i + 1, height - 1)]
        for j in range(width):
            a, b = max(j - 1, 0), min(j + 1, width - 1)
            for c in range(channels):
                total = up[a, c] + up[j, c] + up[b, c] + row[a, c] + row[j, c] + row[b, c]
                out[i, j, c] = (total + down[a, c] + down[j, c] + down[b, c]) // 9
    return out


def overlay(top: Array, under: Array, gains: Array) -> Any:
    opacity = top[..., 3:].astype(np.float32) / 255
    mixed = top[..., :3] * opacity + under * (1 - opacity)
    return np.clip(mixed * gains, 0, 255).astype(np.uint8)


def overlay_loops(top: Array, under: Array, gains: Array) -> Array:
    out = np.empty_like(under)
    for i in prange(under.shape[0]):
        for j in range(under.shape[1]):
            opacity = np.float32(top[i, j, 3]) / np.float32(255)
            for c in range(3):
                mixed = np.float32(top[i, j, c]) * opacity + np.float32(under[i, j, c]) * (np.float32(1) - opacity)
                out[i, j, c] = min(max(mixed * gains[c], np.float32(0)), np.float32(255))
    return out


def _picture(random: Random, height: int, channels: int = 3) -> Array:
    return random.integers(0, 256, (height, height * 16 // 9, channels), np.uint8)


PROGRAMS = [
    Program(edges, edges_loops, lambda r, n: (_picture(r, n),), 1080),
    Program(box_blur, box_blur_loops, lambda r, n: (_picture(r, n),), 1080),
    Program(
        overlay, overlay_loops, lambda r, n: (_picture(r, n, 4), _picture(r, n), r.random(3, np.float32) + 0.5), 1080
    ),
]
