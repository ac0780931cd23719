"""Steps of small models."""

import math
from typing import Any

import numpy as np

from .program import Array, Program, Random, prange


def k_means(points: Array, centres: Array) -> Array:
    nearest = ((points[:, None, :] - centres) ** 2).sum(axis=2).argmin(axis=1)
    counts = np.bincount(nearest, minlength=len(centres))
    sums = [np.bincount(nearest, points[:, axis], len(centres)) for axis in range(points.shape[1])]
    return np.stack(sums, axis=1) / np.maximum(counts, 1)[:, None]


def k_means_loops(points: Array, centres: Array) -> Array:
    nearest = np.empty(len(points), np.int64)
    for i in prange(len(points)):
        least = math.inf
        for centre in range(len(centres)):
            squared = 0.0
            for axis in range(points.shape[1]):
                squared += (points[i, axis] - centres[centre, axis]) ** 2
            if squared < least:
                least, nearest[i] = squared, centre
    sums, counts = np.zeros(centres.shape), np.zeros((len(centres), 1))
    for i in range(len(points)):
        counts[nearest[i], 0] += 1
        for axis in range(points.shape[1]):
            sums[nearest[i], axis] += points[i, axis]
    return sums / np.maximum(counts, 1)


def k_means_jax(jax: Any, points: Any, centres: Any) -> Any:
    nearest = ((points[:, None, :] - centres) ** 2).sum(axis=2).argmin(axis=1)
    counts = jax.numpy.bincount(nearest, length=len(centres))
    return jax.ops.segment_sum(points, nearest, len(centres)) / jax.numpy.maximum(counts, 1)[:, None]


def logistic_step(x: Array, labels: Array, weights: Array) -> Any:
    predicted = 1 / (1 + np.exp(-(x @ weights)))
    loss = -np.mean(labels * np.log(predicted) + (1 - labels) * np.log(1 - predicted))
    return weights - 0.1 * (x.T @ (predicted - labels)) / len(x), loss


def logistic_step_loops(x: Array, labels: Array, weights: Array) -> Any:
    parts = 16
    gradients, loss = np.zeros((parts, len(weights))), 0.0
    for part in prange(parts):
        for i in range(len(x) * part // parts, len(x) * (part + 1) // parts):
            score = 0.0
            for j in range(len(weights)):
                score += x[i, j] * weights[j]
            predicted = 1 / (1 + math.exp(-score))
            loss += labels[i] * math.log(predicted) + (1 - labels[i]) * math.log(1 - predicted)
            for j in range(len(weights)):
                gradients[part, j] += x[i, j] * (predicted - labels[i])
    return weights - 0.1 * gradients.sum(axis=0) / len(x), -loss / len(x)


def cross_entropy(scores: Array, labels: Array) -> Any:
    shifted = scores - scores.max(axis=1, keepdims=True)
    logarithms = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return -logarithms[np.arange(len(labels)), labels].mean(), np.exp(logarithms)


def cross_entropy_loops(scores: Array, labels: Array) -> Any:
    probabilities, loss = np.empty_like(scores), 0.0
    for i in prange(len(scores)):
        largest, total = scores[i, 0], np.float32(0)
        for j in range(scores.shape[1]):
            largest = max(largest, scores[i, j])
        for j in range(scores.shape[1]):
            probabilities[i, j] = np.exp(scores[i, j] - largest)
            total += probabilities[i, j]
        for j in range(scores.shape[1]):
            probabilities[i, j] /= total
        loss += np.log(total) + largest - scores[i, labels[i]]
    return loss / len(scores), probabilities


def standardise(x: Array) -> Any:
    return np.clip((x - x.mean(axis=0)) / x.std(axis=0), -3, 3)


def standardise_loops(x: Array) -> Array:
    (rows, columns), parts = x.shape, 16
    sums, squares, out = np.zeros((parts, columns)), np.zeros((parts, columns)), np.empty_like(x)
    for part in prange(parts):
        for i in range(rows * part // parts, rows * (part + 1) // parts):
            for j in range(columns):
                sums[part, j] += x[i, j]
    mean = sums.sum(axis=0) / rows
    for part in prange(parts):
        for i in range(rows * part // parts, rows * (part + 1) // parts):
            for j in range(columns):
                squares[part, j] += (x[i, j] - mean[j]) ** 2
    deviation = np.sqrt(squares.sum(axis=0) / rows)
    for i in prange(rows):
        for j in range(columns):
            out[i, j] = min(max((x[i, j] - mean[j]) / deviation[j], -3), 3)
    return out


def _labelled(random: Random, n: int) -> tuple[Array, ...]:
    return random.normal(size=(n, 20)), random.integers(0, 2, n).astype(float), 0.1 * random.normal(size=20)


def _scored(random: Random, n: int) -> tuple[Array, ...]:
    return random.standard_normal((n, 100), np.float32), random.integers(0, 100, n)


PROGRAMS = [
    Program(k_means, k_means_loops, lambda r, n: (r.random((n, 4)), r.random((16, 4))), 100_000, jax=k_means_jax),
    Program(logistic_step, logistic_step_loops, _labelled, 200_000),
    Program(cross_entropy, cross_entropy_loops, _scored, 30_000),
    Program(standardise, standardise_loops, lambda r, n: (r.normal(size=(n, 50)),), 50_000),
]
