"""Reductions over one axis, several or all."""

from ..case import OUT, Case
from ..draw import EVERY_TYPE, FLOATS, NUMBERS, Draw, Family, Shape


def axes_of(draw: Draw, shape: Shape) -> tuple[int, ...]:
    count = draw.one_of([1, 1, 1, 1, min(2, len(shape)), len(shape)])
    if count == 1:
        return (draw.axis(shape),)
    return tuple(sorted(map(int, draw.random.permutation(len(shape))[:count])))


def reduced(draw: Draw, name: str, dtype: str, low: float = -10, high: float = 10) -> Case:
    x = draw.array(draw.shape(), dtype, low, high)
    axes = axes_of(draw, x.shape)
    if name in ("any", "all"):
        x[...] = name == "all"  # NumPy stops at the first value that settles the answer, so there is none.
    in_torch = {"max": "amax", "min": "amin"}.get(name, name)
    correction = ", correction=0" if name in ("var", "std") else ""
    return Case(
        f"{name} over {axes}",
        {"x": x},
        f"{name}(x, axis={axes})",
        # NumPy adds 16-bit floats in their own type, which is another operation.
        None if x.itemsize == 2 and dtype in FLOATS else f"x.{name}({axes}, keepdims=True{OUT})",
        f"torch.{in_torch}(x, {axes}, keepdim=True{correction}{OUT})",
    )


def total(draw: Draw) -> Case:
    return reduced(draw, "sum", draw.weighted(EVERY_TYPE), -0.5, 0.5 if draw.random.random() < 0.5 else 0.505)


def extreme(draw: Draw) -> Case:
    return reduced(draw, draw.one_of(["max", "min"]), draw.weighted(NUMBERS))


def moment(draw: Draw) -> Case:
    return reduced(draw, draw.one_of(["mean", "mean", "var", "std"]), draw.weighted(FLOATS), 0, 1)


def truth(draw: Draw) -> Case:
    return reduced(draw, draw.one_of(["any", "all"]), "bool")


def product(draw: Draw) -> Case:
    x = draw.array(draw.shape(), draw.one_of(["f32", "f64"]), 0.99999, 1.00001)
    axis = draw.axis(x.shape)
    numpy, torch = f"x.prod({axis}, keepdims=True{OUT})", f"torch.prod(x, {axis}, keepdim=True{OUT})"
    return Case(f"prod over {axis}", {"x": x}, f"prod(x, axis={axis})", numpy, torch)


def position(draw: Draw) -> Case:
    name, x = draw.one_of(["argmax", "argmin"]), draw.array(draw.shape(), draw.weighted(NUMBERS), -100, 100)
    axis = draw.axis(x.shape)
    numpy, torch = f"x.{name}({axis}, keepdims=True{OUT})", f"torch.{name}(x, {axis}, keepdim=True{OUT})"
    return Case(f"{name} over {axis}", {"x": x}, f"{name}(x, axis={axis})", numpy, torch)


def count(draw: Draw) -> Case:
    x = draw.array(draw.shape(), draw.weighted({"bool": 3, "f32": 1, "i32": 1}))
    axis = draw.one_of([None, draw.axis(x.shape)])
    call = f"count_nonzero(x, {axis})"
    return Case(f"count_nonzero over {axis}", {"x": x}, f"count_nonzero(x, axis={axis})", f"np.{call}", f"torch.{call}")


OPERATIONS: Family = {total: 6, extreme: 4, moment: 4, truth: 1.5, product: 0.5, position: 3, count: 1}
