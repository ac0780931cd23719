"""A part of scripts/check_opinfo.py, and the table's cover of core ATen."""

import sys
from pathlib import Path

import pytest
import torch

from warpsmith.torch import _table

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))
import check_opinfo  # noqa: E402


# Each check takes one operator in `step`, from a start of its own, so that together they reach more.
@pytest.mark.parametrize(
    ("name", "start", "step", "samples"),
    [
        ("f32", 0, 1, 3),
        ("errors", 0, 1, 4),
        ("gradients", 0, 2, 1),
        ("bf16", 1, 2, 1),
        ("i64", 0, 3, 1),
        ("u8", 1, 3, 1),
        ("bool", 2, 3, 1),
        ("strided", 0, 4, 1),
        ("in-place", 1, 2, 1),
        ("out", 2, 4, 1),
        ("inference", 1, 4, 1),
        ("emulator", 3, 8, 1),
        ("compiled", 5, 32, 1),
        ("dynamic", 21, 32, 1),
    ],
)
def test_opinfo_operators_run_and_none_is_wrong(name, start, step, samples):
    result = check_opinfo.tally(check_opinfo.operators()[start::step], check_opinfo.CHECKS[name], samples)
    assert result.having(check_opinfo.FAULT) == {}
    assert len(result.having(check_opinfo.RUNS)) >= 0.9 * len(result.verdicts) > 0, result.having(check_opinfo.REFUSED)


def test_the_oracle_notices_a_slightly_wrong_value():
    def exp(x):
        is_ours = torch.utils._python_dispatch._get_current_dispatch_mode() is not None
        return x.exp() * (1.0001 if is_ours else 1)

    with pytest.raises(AssertionError, match="not close"):
        check_opinfo.agree(check_opinfo.operators("exp")[0], exp, check_opinfo.Sample((torch.randn(8),), {}))


def test_every_real_dense_operator_of_core_aten_has_a_row():
    names = [name[6:].partition(".") for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::")]
    overloads = [getattr(getattr(torch.ops.aten, name), overload or "default") for name, _, overload in names]
    core = [each for each in overloads if torch.Tag.core in each.tags and "fft" not in each.name()]

    def is_covered(operator):
        tables = (_table.lowerings, _table.rewrites, _table.replacements, torch._decomp.decomposition_table)
        tests = (_table.is_view, _table.is_movement, _table.is_composite)
        return any(operator in table for table in tables) or any(test(operator) for test in tests)

    assert len(core) > 180
    # A question about a shape is answered by the tensor itself.
    assert [str(each) for each in core if not is_covered(each) and not each.name().startswith("aten::sym_")] == []
