"""Random calls of NumPy's functions. A *draw* gives an argument, and a *case* a function and its arguments.

Both take a generator and a random array, which is usually the first argument.
"""

import operator

import numpy as np
from like_numpy import TYPES, check, sample

SHAPES = [(), (1,), (7,), (0,), (3, 5), (4, 1), (0, 3), (2, 3, 4), (3, 1, 20)]


def random_array(rng, shape=None, dtype=None):
    """Any type, and any order in memory."""
    shape = SHAPES[rng.integers(len(SHAPES))] if shape is None else shape
    order = rng.permutation(len(shape))
    x = sample(rng, [shape[axis] for axis in order], TYPES[rng.integers(len(TYPES))] if dtype is None else dtype)
    return x.transpose(np.argsort(order))


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def one_axis(rng, x):
    """Now and then it is out of range."""
    return int(rng.integers(-x.ndim, x.ndim)) if x.ndim and rng.random() < 0.9 else x.ndim + 1


def any_axes(rng, x):
    some = tuple(int(axis) for axis in rng.permutation(x.ndim)[: rng.integers(x.ndim + 1)])
    return pick(rng, None, one_axis(rng, x), some)


def one_of(*choices):
    return lambda rng, x: pick(rng, *choices)


def axis_or_none(rng, x):
    return pick(rng, None, one_axis(rng, x), one_axis(rng, x))


FLAG = one_of(False, True)


def call(name, *others, first=None, **named):
    """`numpy.name(x, ...)`, with a draw for each further argument. `first` draws what takes the place of `x`."""
    function = operator.attrgetter(name)

    def case(rng, x):
        x = x if first is None else first(rng, x)
        keywords = {keyword: draw(rng, x) for keyword, draw in named.items()}
        arguments = [draw(rng, x) for draw in others]
        return (lambda x, arguments, keywords: function(np)(x, *arguments, **keywords)), x, arguments, keywords

    return case


def check_cases(name, case, count, **options):
    """Errors are compared too, but some calls must give a result."""
    results = 0
    for seed in range(count):
        rng = np.random.default_rng([seed, *name.encode()])
        function, *arguments = case(rng, random_array(rng))
        try:
            results += check(function, *arguments, **options)
        except Exception as error:
            raise AssertionError(f"with the seed {seed} and {arguments}") from error
    assert results >= count // 8
