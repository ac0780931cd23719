"""Runs PyTorch's own OpInfo samples on Warpsmith, with eager PyTorch as the oracle, and prints a table.

    export PYTHONPATH=build/python
    build/torch/bin/python scripts/check_opinfo.py    # Every sample, in all but the three slow checks.
    build/torch/bin/python scripts/check_opinfo.py --checks emulator compiled dynamic --samples 1

An operator runs if all its samples agree. It is refused if one raises WS-TORCH-001, and any other outcome is a fault,
for which the exit status is 1. Linear algebra, FFT, sparse, complex and `special` are left out without `--all`.
"""

import argparse
import collections
import contextlib
import functools
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map_only, tree_unflatten

import warpsmith
from warpsmith.torch import reproducible

LEFT_OUT = re.compile(
    r"(linalg|fft|special|sparse)\..*|cholesky.*|lu|lu_.*|qr|geqrf|ormqr|svd|.*_lowrank|pinverse|logdet|matrix_exp"
    r"|triangular_solve|norm\.nuc|i?stft|to_sparse|complex|polar|view_as_complex|cdouble|cfloat|chalf"
)
NEEDS_CUDA = re.compile(r"jiterator_.*|bmm\.triton_optimized")
# Where values tie, PyTorch does not say whose position these give.
CHOOSES_AMONG_TIES = {"topk", "kthvalue", "mode"}
# These leave part of their result as the memory was.
UNINITIALISED = {"resize_", "resize_as_"}
# On bytes, PyTorch's kernel may differ by 1 from its own decomposition, which is what we run.
ROUNDS_BYTES = re.compile(r".*(bilinear|bicubic).*")
TOLERANCES = {torch.float64: 1e-10, torch.float32: 1e-5, torch.float16: 1e-3, torch.bfloat16: 8e-3}
TOLERANCES |= {torch.complex128: 1e-10, torch.complex64: 1e-5}
RUNS, REFUSED, FAULT = "runs", "refused", "fault"

Function = Callable[..., Any]


class Sample(NamedTuple):
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def tensors(self) -> list[Any]:
        return [x for x in tree_leaves(tuple(self)) if isinstance(x, torch.Tensor)]

    def map(self, change: Function) -> "Sample":
        return Sample(*tree_map_only(torch.Tensor, change, tuple(self)))

    def run(self, function: Function) -> list[Any]:
        """On copies, since some operators write their arguments."""
        args, kwargs = self.map(copy_of)
        return list(tree_leaves(function(*args, **kwargs)))

    def __str__(self) -> str:
        shown = self.map(lambda x: f"{str(x.dtype)[6:]}{list(x.shape)}")
        return f"{shown.args} {shown.kwargs}".replace("'", "")


class NoOracle(Exception):
    """PyTorch itself cannot do what the check asks, so the sample says nothing."""


def copy_of(x: Any) -> Any:
    """It has the whole storage and the same strides, which `as_strided` can tell."""
    with torch._C._DisableTorchDispatch():
        copy = torch.empty(0, dtype=x.dtype).set_(x.untyped_storage().clone(), x.storage_offset(), x.shape, x.stride())
    return copy.requires_grad_(x.requires_grad)


def widened(x: Any) -> Any:
    return x.detach().double().requires_grad_(x.requires_grad) if x.is_floating_point() else x


def eager(function: Function, sample: Sample) -> list[Any]:
    try:
        return sample.run(function)
    except Exception as error:
        raise NoOracle from error


def ours(function: Function, sample: Sample) -> list[Any]:
    with reproducible(seed=0):
        return sample.run(function)


def bits(values: list[Any]) -> list[Any]:
    def of(x: Any) -> Any:
        row = x.detach().flatten().clone(memory_format=torch.contiguous_format)
        return x.dtype, x.shape, row.view(torch.uint8).numpy().tobytes()

    return [of(x) if isinstance(x, torch.Tensor) else repr(x) for x in values]


def is_random(function: Function, sample: Sample) -> bool:
    draws = []

    class Watcher(TorchDispatchMode):  # type: ignore[misc]
        def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            state = torch.get_rng_state()
            result = operator(*args, **kwargs or {})
            draws.append(not torch.equal(state, torch.get_rng_state()))
            return result

    with Watcher():
        sample.run(function)
    return any(draws)


def assert_within_rounding(found: Any, expected: Any, exact: Callable[[], Any], coarsest: float) -> None:
    """Where PyTorch's own rounding errors show, as its result in f64 tells, ours may be a few times as large."""
    if not isinstance(expected, torch.Tensor) or expected.dtype not in TOLERANCES:
        torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)
        return
    tolerance = max(TOLERANCES[expected.dtype], coarsest)
    try:
        torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
    except AssertionError:
        true = expected
        with contextlib.suppress(NoOracle):
            true = exact()
        error, size = (each.abs().double().nan_to_num(0, 0) for each in (expected - true, true))
        slack = 4 * error.max() + tolerance * (1 + size + size.median())
        is_same = torch.isclose(found, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
        is_true = torch.isclose(found.to(true.dtype), true, rtol=0, atol=0, equal_nan=True)
        if not (is_same | is_true | ((found - true).abs() <= slack)).all():
            raise


def agree(op: Any, function: Function, sample: Sample, checks_layout: bool = True) -> None:
    if op.name == "polygamma" and not sample.args[0].is_floating_point() and (sample.args[0] < 0).any():
        raise NoOracle  # At these poles PyTorch gives its rounding error, and we give infinity.
    expected, found = eager(function, sample), ours(function, sample)
    for x, y in zip(found, expected, strict=True):
        assert type(x) is type(y), f"{type(x)} is not {type(y)}"
        if isinstance(y, torch.Tensor):
            assert (x.dtype, x.shape) == (y.dtype, y.shape), f"{x.dtype} {x.shape} is not {y.dtype} {y.shape}"
            if checks_layout and y.layout == torch.strided and y.is_contiguous():
                assert x.is_contiguous(), "the result is not contiguous"
    if op.has_nondeterministic_output or op.name in UNINITIALISED:
        return
    if op.name in CHOOSES_AMONG_TIES and sample.args[0].unique().numel() < sample.args[0].numel():
        found = found[:1]
    if ROUNDS_BYTES.fullmatch(op.full_name) and found[0].dtype == torch.uint8:
        torch.testing.assert_close(found, expected, rtol=0, atol=1)
        return
    in_f64 = functools.cache(lambda: eager(function, sample.map(widened)))
    coarsest = max((TOLERANCES.get(x.dtype, 0) for x in sample.tensors()), default=0)
    try:
        for index, x in enumerate(found):
            assert_within_rounding(x, expected[index], lambda index=index: in_f64()[index], coarsest)  # type: ignore[misc]
    except AssertionError:
        if not is_random(function, sample):
            raise
        assert bits(ours(function, sample)) == bits(found), "the same seed gave other values"


def with_gradients(function: Function) -> Function:
    """Gives the gradients of a fixed mixture of the results, after the results themselves."""

    def run(*args: Any, **kwargs: Any) -> Any:
        wanted = [x for x in Sample(args, kwargs).tensors() if x.requires_grad]
        results = tree_leaves(function(*args, **kwargs))
        live = [y for y in results if isinstance(y, torch.Tensor) and y.requires_grad]
        weights = [(torch.arange(y.numel()) % 7 - 2).reshape(y.shape).to(y.dtype) for y in live]
        gradients = torch.autograd.grad(live, wanted, weights, materialize_grads=True) if live else ()
        return [*results, *gradients]

    return run


# The checks. Each takes an OpInfo and one sample, and raises if it fails.


def check_values(op: Any, sample: Sample) -> None:
    agree(op, op.op, sample)


def check_gradients(op: Any, sample: Sample) -> None:
    agree(op, with_gradients(op.op), sample, checks_layout=False)


def check_strided(op: Any, sample: Sample) -> None:
    """Other strides must not change a bit, unless the operator's meaning depends on them."""
    spread = sample.map(torch.testing._internal.common_utils.noncontiguous_like)
    agree(op, op.op, spread)
    if not op.has_nondeterministic_output and op.name not in UNINITIALISED and "as_strided" not in op.name:
        assert bits(ours(op.op, spread)) == bits(ours(op.op, sample)), "other strides give other bits"


def check_in_place(op: Any, sample: Sample) -> None:
    def run(x: Any, *args: Any, **kwargs: Any) -> Any:
        return op.inplace_variant(x, *args, **kwargs) is x, x

    # PyTorch's `addbmm_` alone resizes its first argument, which its own tests count as a fault.
    if eager(run, sample)[1].shape != sample.args[0].shape and op.name not in UNINITIALISED:
        raise NoOracle
    agree(op, run, sample)


def check_out(op: Any, sample: Sample) -> None:
    if not op.supports_out:
        raise NoOracle
    results = eager(op.op, sample)

    def run(*args: Any, **kwargs: Any) -> Any:
        out = [torch.empty(0, dtype=y.dtype) for y in results]
        op.op(*args, **kwargs, out=out[0] if len(out) == 1 else tuple(out))
        return out

    agree(op, run, sample)


def check_error(op: Any, sample: Sample) -> None:
    def raises(run: Function) -> bool:
        try:
            run(op.op, sample)
        except Exception:
            return True
        return False

    if not raises(eager):
        raise NoOracle
    assert raises(ours), "PyTorch refuses this, but we gave a value"


def same_bits(op: Any, sample: Sample, run: Callable[[], list[Any]], what: str) -> None:
    if op.has_nondeterministic_output or op.name in UNINITIALISED:
        raise NoOracle
    eager(with_gradients(op.op), sample)
    expected = ours(with_gradients(op.op), sample)
    differ = [index for index, (x, y) in enumerate(zip(bits(run()), bits(expected), strict=True)) if x != y]
    assert not differ, f"{what} gives other bits for values {differ}"


def check_inference_mode(op: Any, sample: Sample) -> None:
    same_bits(op, sample, lambda: ours(torch.inference_mode()(op.op), sample), "inference mode")


def check_emulator(op: Any, sample: Sample) -> None:
    def run() -> list[Any]:
        with warpsmith.use(device="emulator"):
            return ours(with_gradients(op.op), sample)

    same_bits(op, sample, run, "the emulator")


def check_compiled(op: Any, sample: Sample, dynamic: bool = False) -> None:
    leaves, structure = tree_flatten(tuple(sample))

    def traced(*tensors: Any) -> Any:
        given = iter(tensors)
        args, kwargs = tree_unflatten([next(given) if isinstance(x, torch.Tensor) else x for x in leaves], structure)
        return tuple(tree_leaves(op.op(*args, **kwargs)))

    # Dynamo does not look into PyTorch's test helpers, but AOTAutograd traces through them.
    torch.compiler.allow_in_graph(traced)

    def compiled(backend: str) -> Function:
        torch.compiler.reset()
        function = torch.compile(lambda *tensors: traced(*tensors), backend=backend, fullgraph=True, dynamic=dynamic)
        return with_gradients(function)

    def run() -> list[Any]:
        tensors = Sample(tuple(sample.tensors()), {})
        try:
            return tensors.run(compiled("warpsmith"))
        except Exception:
            eager(compiled("aot_eager"), tensors)
            raise

    if "wrapper_set_seed" in getattr(getattr(op.op, "__code__", None), "co_names", ()):
        raise NoOracle  # It seeds the generator while it is traced, and not when it runs.
    same_bits(op, sample, run, "the compiled function")


class Check(NamedTuple):
    run: Callable[[Any, Sample], None]
    dtype: Any = torch.float32
    has_gradients: bool = False
    is_slow: bool = False


CHECKS = {
    "f32": Check(check_values),
    "f64": Check(check_values, torch.float64),
    "bf16": Check(check_values, torch.bfloat16),
    "f16": Check(check_values, torch.float16),
    "i64": Check(check_values, torch.int64),
    "i32": Check(check_values, torch.int32),
    "i8": Check(check_values, torch.int8),
    "u8": Check(check_values, torch.uint8),
    "bool": Check(check_values, torch.bool),
    "gradients": Check(check_gradients, has_gradients=True),
    "strided": Check(check_strided),
    "in-place": Check(check_in_place),
    "out": Check(check_out),
    "errors": Check(check_error),
    "inference": Check(check_inference_mode),
    "emulator": Check(check_emulator, has_gradients=True, is_slow=True),
    "compiled": Check(check_compiled, has_gradients=True, is_slow=True),
    "dynamic": Check(functools.partial(check_compiled, dynamic=True), has_gradients=True, is_slow=True),
}


def samples_of(op: Any, check: Check, most: int | None) -> list[Sample]:
    """If there are too many, those that are kept are spread evenly, away from the plain ones at the start."""
    torch.manual_seed(0)
    if check.run is check_error:
        inputs = [each.sample_input for each in op.error_inputs("cpu")] if op.error_inputs_func else []
    elif check.dtype in op.supported_dtypes("cpu"):
        inputs = op.sample_inputs("cpu", check.dtype, requires_grad=check.has_gradients and op.supports_autograd)
    else:
        inputs = []
    samples = [Sample((each.input, *each.args), each.kwargs) for each in inputs]
    samples = [each for each in samples if all(x.layout == torch.strided and x.is_cpu for x in each.tensors())]
    if most is None or len(samples) <= most:
        return samples
    return [samples[(2 * index + 1) * len(samples) // (2 * most)] for index in range(most)]


def outcomes(op: Any, check: Check, most: int | None) -> Iterator[tuple[str, str]]:
    for sample in samples_of(op, check, most):
        try:
            check.run(op, sample)
            yield RUNS, ""
        except NoOracle:
            pass
        except Exception as error:
            text = " ".join(str(error).split())
            if "WS-TORCH-001" in text:
                yield REFUSED, text.split("no kernel for ")[-1].split(";")[0]
            else:
                yield FAULT, f"{str(sample)[:200]}: {type(error).__name__}: {text[:300]}"


class Tally(NamedTuple):
    verdicts: dict[str, tuple[str, str]]  # The worst outcome of each operator that had a sample, with its reason.
    samples: int

    def having(self, outcome: str) -> dict[str, str]:
        return {name: reason for name, (found, reason) in self.verdicts.items() if found == outcome}


def operators(pattern: str = ".*", everything: bool = False) -> list[Any]:
    chosen = [op for op in op_db if re.fullmatch(pattern, op.full_name) and not NEEDS_CUDA.fullmatch(op.full_name)]
    return [op for op in chosen if everything or not LEFT_OUT.fullmatch(op.full_name)]


def tally(ops: Sequence[Any], check: Check, most: int | None) -> Tally:
    verdicts, count = {}, 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for op in ops:
            if found := list(outcomes(op, check, most)):
                verdicts[op.full_name] = max(found, key=lambda each: (RUNS, REFUSED, FAULT).index(each[0]))
                count += len(found)
    return Tally(verdicts, count)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--checks", nargs="+", choices=CHECKS, default=[x for x in CHECKS if not CHECKS[x].is_slow])
    parser.add_argument("--samples", type=int, help="the most samples of an operator in each check")
    parser.add_argument("--only", default=".*", help="a regular expression for the operators' names")
    parser.add_argument("--all", action="store_true", help="leaves out no family")
    options = parser.parse_args()
    torch.set_num_threads(1)
    ops = operators(options.only, options.all)
    table = ["| Check | Operators | Samples | Run | Refused | Faults |", "|---|---|---|---|---|---|"]
    has_faults = False
    for name in options.checks:
        result = tally(ops, CHECKS[name], options.samples)
        for outcome in (REFUSED, FAULT):
            for operator, reason in result.having(outcome).items():
                print(f"{name}: {outcome}: {operator}: {reason}", flush=True)
        total, counts = len(result.verdicts), collections.Counter(outcome for outcome, _ in result.verdicts.values())
        share = f"{counts[RUNS]} ({counts[RUNS] / max(total, 1):.1%})"
        table.append(f"| {name} | {total} | {result.samples} | {share} | {counts[REFUSED]} | {counts[FAULT]} |")
        has_faults |= counts[FAULT] > 0
    print("", *table, sep="\n")
    return int(has_faults)


if __name__ == "__main__":
    sys.exit(main())
