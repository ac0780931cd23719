"""The check command."""

import json
from pathlib import Path

import pytest

RAW_NOP = "0x0000000000007918"
WAIT = "[B0-----"


@pytest.fixture
def assemble(warpsmith, root):
    """Makes k.cubin from the sample listing, with one piece of its text replaced."""

    def make(old="", new=""):
        Path("k.sass").write_text((root / "tests/sass/listing/format1.sass").read_text().replace(old, new))
        warpsmith("asm", "k.sass", "-o", "k.cubin", "--no-check")

    return make


def test_a_sound_kernel_is_clean(warpsmith, assemble):
    assemble()
    assert warpsmith("check", "k.cubin").stdout.startswith("pick (sm_86): clean, ")
    report = json.loads(warpsmith("check", "k.cubin", "--kernel", "pick", "--json").stdout)
    assert (report["faults"], report["unchecked"]) == (0, 0)
    assert [(kernel["name"], kernel["findings"]) for kernel in report["kernels"]] == [("pick", [])]


def test_a_missing_wait_is_status_one_and_names_both_instructions(warpsmith, assemble):
    assemble(WAIT, "[B------")
    warpsmith.fails("WS-CHECK-001", "check", "k.cubin", status=1)
    listed = warpsmith.attempt("check", "k.cubin").stdout
    for mention in ["read-after-write", "0x0040 'SHF", "0x0030 'LDC", "wait on scoreboard 0"]:
        assert mention in listed

    result = warpsmith.attempt("check", "k.cubin", "--json")
    (finding,) = json.loads(result.stdout)["kernels"][0]["findings"]
    assert (result.returncode, finding["kind"], finding["offset"], finding["cause"]) == (1, "read-after-write", 64, 48)


def test_an_unknown_word_is_never_clean(warpsmith, assemble):
    assemble(RAW_NOP, "0x0000000000007fff")
    warpsmith.fails("WS-CHECK-002", "check", "k.cubin", status=1)
    assert "unchecked: 0x00c0" in warpsmith.attempt("check", "k.cubin").stdout


def test_bad_input_is_status_two(warpsmith, assemble):
    assemble()
    assert "has pick" in warpsmith.fails("WS-CUBIN-005", "check", "k.cubin", "--kernel", "other")
    assert "k.sass: " in warpsmith.fails("WS-CUBIN-001", "check", "k.sass")
    warpsmith.fails("WS-FILE-001", "check", "absent.cubin")
