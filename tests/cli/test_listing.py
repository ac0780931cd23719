"""The disasm and asm commands."""

from pathlib import Path

import pytest


@pytest.fixture
def listing(warpsmith, root):
    """The text of k.sass, which is assembled as k.cubin."""
    text = (root / "tests/sass/listing/format1.sass").read_text()
    Path("k.sass").write_text(text)
    warpsmith("asm", "k.sass", "-o", "k.cubin")
    return text


@pytest.mark.usefixtures("listing")
def test_a_printed_listing_assembles_to_the_same_file(warpsmith):
    warpsmith("disasm", "k.cubin", "--kernel", "pick", "-o", "again.sass")
    assert warpsmith("disasm", "k.cubin").stdout == Path("again.sass").read_text()
    warpsmith("asm", "again.sass", "-o", "again.cubin")
    assert Path("again.cubin").read_bytes() == Path("k.cubin").read_bytes()


def test_a_listing_saved_on_windows_assembles(warpsmith, listing):
    Path("saved.sass").write_bytes(listing.replace("\n", "\r\n").encode("utf-8-sig"))
    warpsmith("asm", "saved.sass", "-o", "saved.cubin")
    assert Path("saved.cubin").read_bytes() == Path("k.cubin").read_bytes()
    Path("saved.sass").write_bytes(listing.encode("utf-16"))
    assert "save it as UTF-8" in warpsmith.fails("WS-FILE-003", "asm", "saved.sass", "-o", "saved.cubin")


def test_a_hazard_is_status_one_and_leaves_the_old_cubin(warpsmith, listing):
    Path("k.sass").write_text(listing.replace("[B0-----", "[B------"))
    error = warpsmith.fails("WS-ASM-005", "asm", "k.sass", "-o", "k.cubin", status=1)
    assert "k.sass:35: read-after-write" in error
    assert "k.sass:34: the earlier instruction" in error
    warpsmith("asm", "k.sass", "-o", "hazard.cubin", "--no-check")
    assert Path("hazard.cubin").read_bytes() != Path("k.cubin").read_bytes()


def test_an_unknown_word_is_assembled_with_a_remark(warpsmith, listing):
    Path("k.sass").write_text(listing.replace("0x0000000000007918", "0x0000000000007fff"))
    assert "k.sass:46: unchecked" in warpsmith("asm", "k.sass", "-o", "k.cubin").stderr
    assert " 1 raw words" in warpsmith("disasm", "k.cubin").stdout


def test_refusals_name_the_file(warpsmith, listing):
    Path("cut.cubin").write_bytes(Path("k.cubin").read_bytes()[:-100])
    Path("bad.sass").write_text(listing.replace("MOV R9", "MOV R300"))
    assert "cut.cubin: " in warpsmith.fails("WS-CUBIN-002", "disasm", "cut.cubin", "-o", "out")
    assert "k.sass: " in warpsmith.fails("WS-CUBIN-001", "disasm", "k.sass", "-o", "out")
    assert "has pick" in warpsmith.fails("WS-CUBIN-005", "disasm", "k.cubin", "--kernel", "other")
    assert "holds sm_86" in warpsmith.fails("WS-CUBIN-004", "disasm", "k.cubin", "--target", "sm_90")
    assert "bad.sass:52: " in warpsmith.fails("WS-ISA-003", "asm", "bad.sass", "-o", "out")
    warpsmith.fails("WS-FILE-001", "asm", "absent.sass", "-o", "out")
