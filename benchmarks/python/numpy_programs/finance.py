"""Option prices."""

import math
from typing import Any

import numpy as np

from .program import Array, Program, Random, prange


def black_scholes(spot: Array, strike: Array, years: Array, rate: float, volatility: float) -> tuple[Array, Array]:
    def normal_cdf(x: Array) -> Array:
        """Abramowitz and Stegun, 26.2.17."""
        k = 1 / (1 + 0.2316419 * np.abs(x))
        series = k * (0.319381530 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
        tail = np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi) * series
        return np.where(x > 0, 1 - tail, tail)

    spread = volatility * np.sqrt(years)
    d1 = (np.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    discounted = strike * np.exp(-rate * years)
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
    return call, call - spot + discounted


def black_scholes_loops(spot: Array, strike: Array, years: Array, rate: float, volatility: float) -> Any:
    def normal_cdf(x: float) -> float:
        k = 1 / (1 + 0.2316419 * abs(x))
        series = k * (0.319381530 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
        tail = math.exp(-0.5 * x * x) / math.sqrt(2 * math.pi) * series
        return 1 - tail if x > 0 else tail

    call, put = np.empty_like(spot), np.empty_like(spot)
    for i in prange(len(spot)):
        spread = volatility * math.sqrt(years[i])
        d1 = (math.log(spot[i] / strike[i]) + (rate + 0.5 * volatility**2) * years[i]) / spread
        discounted = strike[i] * math.exp(-rate * years[i])
        call[i] = spot[i] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
        put[i] = call[i] - spot[i] + discounted
    return call, put


def asian_option(normals: Array, spot: float, strike: float, rate: float, volatility: float) -> Any:
    dt = 1 / normals.shape[1]
    returns = (rate - 0.5 * volatility**2) * dt + volatility * dt**0.5 * normals
    paths = spot * np.exp(np.cumsum(returns, axis=1))
    return np.exp(-rate) * np.maximum(paths.mean(axis=1) - strike, 0).mean()


def asian_option_loops(normals: Array, spot: float, strike: float, rate: float, volatility: float) -> float:
    count, steps = normals.shape
    drift, shock = (rate - 0.5 * volatility**2) / steps, volatility / math.sqrt(steps)
    payoff = 0.0
    for path in prange(count):
        position, total = 0.0, 0.0
        for step in range(steps):
            position += drift + shock * normals[path, step]
            total += spot * math.exp(position)
        payoff += max(total / steps - strike, 0.0)
    return math.exp(-rate) * payoff / float(count)


def _options(random: Random, n: int) -> tuple[Any, ...]:
    return random.uniform(50, 150, n), random.uniform(50, 150, n), random.uniform(0.1, 2, n), 0.03, 0.25


PROGRAMS = [
    Program(black_scholes, black_scholes_loops, _options, 1_000_000),
    Program(asian_option, asian_option_loops, lambda r, n: (r.normal(size=(n, 100)), 100.0, 95.0, 0.03, 0.25), 20_000),
]
