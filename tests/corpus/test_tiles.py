"""Triton's and CUTLASS's kernels run on the emulator to NumPy's results, with every check on.

The tests of sass/isa, sass/listing and sass/check read the same cubins.
"""

import os
import re
from functools import partial
from pathlib import Path

import numpy
import pytest

import warpsmith

if "CI" not in os.environ:
    pytest.importorskip("triton", reason="scripts/test installs Triton")

from tiles import cutlass_product, emulated
from tiles.case import CASES, TCGEN05, blank, expect_close, f16, f64, values
from tiles.store import stored


@pytest.fixture(scope="module")
def folder(build):
    return Path(os.environ.get("WARPSMITH_CORPUS_DIR", build / "tests/corpus/cubins")) / "tiles"


def run(folder, name, target, cubin=None):
    def launch(kernel, *arguments, **keywords):
        with stored(kernel, folder / f"{name}.{target}", cubin):
            emulated.launch(kernel, *arguments, target=target, budget=1_000_000, **keywords)

    CASES[name].run(launch)


@pytest.mark.parametrize(
    ("name", "target"), [(case.name, target) for case in CASES.values() for target in case.targets]
)
def test_a_triton_kernel_gives_numpys_result_unless_it_is_refused_for_tcgen05(folder, name, target):
    if target == "sm_100a" and TCGEN05.search(warpsmith.disassemble((folder / f"{name}.{target}.cubin").read_bytes())):
        with pytest.raises(warpsmith.Error, match=f"WS-EMU-003.*lacks.*({TCGEN05.pattern}|tcgen05)"):
            run(folder, name, target)
    else:
        run(folder, name, target)


@pytest.mark.parametrize("name", CASES)
def test_no_case_passes_unless_its_kernel_does_something(name):
    with pytest.raises(AssertionError):
        CASES[name].run(lambda *arguments, **keywords: None)


def run_cutlass(folder, m, n, k, multiprocessors, cubin=None):
    random = numpy.random.default_rng(0)
    a, b, c, d = values(random, f16, m, k), values(random, f16, n, k), values(random, f16, m, n), blank(f16, m, n)
    cubin = cubin or (folder / "cutlass_product.sm_90a.cubin").read_bytes()
    cutlass_product.multiply(folder / "cutlass_product.so", cubin, a, b, c, d, 0.5, -2.0, multiprocessors)
    a, b = a.astype(f64), b.astype(f64)
    expect_close(d, 0.5 * a @ b.T - 2.0 * c, 2**-20 * (abs(a) @ abs(b).T))


@pytest.mark.parametrize(("m", "n", "k", "multiprocessors"), [(256, 64, 64, 2), (136, 144, 208, 2), (300, 72, 520, 4)])
def test_cutlasss_hopper_product_gives_numpys_result(folder, m, n, k, multiprocessors):
    run_cutlass(folder, m, n, k, multiprocessors)


def refilled(path):
    """The cubin, with control codes that are all the assembler's."""
    return warpsmith.assemble(re.sub(r"\[B[-\d]{6}\S+\]", "", warpsmith.disassemble(path.read_bytes())))


@pytest.mark.parametrize("target", ["sm_86", "sm_90a", "sm_120a"])
def test_pipelined_triton_kernels_give_their_results_with_their_control_codes_filled_in(folder, target):
    for case in CASES.values():
        if target in case.targets and re.search("tma|attention_forward|product_f16$", case.name):
            run(folder, case.name, target, refilled(folder / f"{case.name}.{target}.cubin"))


def test_cutlasss_product_gives_its_result_with_its_control_codes_filled_in(folder):
    run_cutlass(folder, 300, 72, 520, 2, refilled(folder / "cutlass_product.sm_90a.cubin"))


# Each way to leave out a part of the synchronisation: its instructions, and what stands in their place.
STAND_IN = r"[\g<waits>:R-:W-:Y:S15]"
OMISSIONS = {
    "barrier": (r"BAR\.SYNC", f"{STAND_IN} NOP"),
    "wait for copies": (r"DEPBAR\.LE SB0", f"{STAND_IN} NOP"),
    "wait on an mbarrier": (r"SYNCS\.PHASECHK\S* (?P<done>P\d)", rf"{STAND_IN} ISETP.EQ.AND \g<done>, PT, RZ, RZ, PT"),
    "arrival": (r"SYNCS\.ARRIVE", r"\g<control> @!PT \g<text>"),
    "proxy fence": (r"FENCE\.VIEW\.ASYNC", f"{STAND_IN} NOP"),
    "fence before products": (r"WARPGROUP\.ARRIVE", f"{STAND_IN} NOP"),
    "wait for products": (r"WARPGROUP\.DEPBAR", f"{STAND_IN} NOP"),
    "wait for the cluster": (r"UCGABAR_WAIT", f"{STAND_IN} NOP"),
}

# Where Triton synchronises with no need, or with none that we hold it to.
HARMLESS = {
    ("sm_86", "barrier"): {"device_tma_reductions"},  # It only orders atomics.
    ("sm_90a", "wait for the cluster"): {"host_tma_product_cluster"},  # The blocks share no memory.
    ("sm_120a", "proxy fence"): {"host_tma_padding"},  # Only TMA touches the tile.
    ("sm_90a", "proxy fence"): {
        "host_tma_padding",
        # The products read only what cp.async wrote, which CUTLASS does not fence.
        *(f"product_{kind}" for kind in ["e4m3", "int8", "tf32", "bf16", "f16", "f16_sums", "of_4_bit_weights"]),
    },
}


def without(omission, cubin):
    """The cubin with every such instruction taken out, or None if it has none."""
    instruction, stand_in = OMISSIONS[omission]
    line = rf"(?P<control>\[(?P<waits>B[-\d]{{6}})\S+\]) +(@!?U?P\d +)?(?P<text>{instruction}[^;(]*)"
    text, count = re.subn(line, f"{stand_in} ", warpsmith.disassemble(cubin))
    return warpsmith.assemble(text, check=False) if count else None


def is_reported(launch):
    try:
        launch()
    except warpsmith.Error as error:
        assert re.fullmatch(r"WS-CHECK-001|WS-EMU-0[12]\d", error.code), error
        return True
    return False


@pytest.mark.parametrize("target", ["sm_86", "sm_90a", "sm_120a"])
def test_leaving_out_any_kind_of_synchronisation_from_a_pipelined_triton_kernel_is_reported(folder, target):
    planted = 0
    for case in CASES.values():
        if target not in case.targets or not re.search("product|attention|tma_(padding|reductions)", case.name):
            continue
        for omission in OMISSIONS:
            if broken := without(omission, (folder / f"{case.name}.{target}.cubin").read_bytes()):
                harmless = case.name in HARMLESS.get((target, omission), ())
                assert is_reported(partial(run, folder, case.name, target, broken)) != harmless, (case.name, omission)
                planted += not harmless
    assert planted > 30
    print(f"{target}: {planted} omissions were reported")


@pytest.mark.parametrize("omission", OMISSIONS)
def test_leaving_out_any_kind_of_synchronisation_from_cutlasss_product_is_reported(folder, omission):
    broken = without(omission, (folder / "cutlass_product.sm_90a.cubin").read_bytes())
    assert broken and is_reported(partial(run_cutlass, folder, 300, 72, 520, 2, broken))
