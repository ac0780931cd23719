"""Source lines and names in faults, findings, listings, profiles and pictures."""

import json
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import warpsmith as ws

SOURCE = """\
namespace ns {
template <int N> __global__ void swap(int* y) {
  __shared__ int tile[N];
  tile[threadIdx.x] = 1;
  __syncthreads();
  y[threadIdx.x] = tile[threadIdx.x ^ 32];  // the read
  tile[threadIdx.x] = 2;  // the write
  __syncthreads();
  y[threadIdx.x] += tile[0];
}
template __global__ void swap<64>(int*);
}
__global__ void count(int* y) {
  atomicAdd(y + threadIdx.x, 1);  // the atomic
}
__global__ void sum(int* y, int n) {
#pragma unroll 1
  for (int i = 0; i < n; ++i)
    y[threadIdx.x] += y[32 * i + 32];  // the loop /* </text><script>"&amp; \x1b[2J \uffff
  if (n < 0)
    __nanosleep(n), y[5] = y[6] / y[7];  // never
}
__global__ void sum(float* y) { *y += 1; }
"""
SVG = "{http://www.w3.org/2000/svg}"
SUM = ["sum(int*", "--grid", 1, "--block", 32, "y=i32[512]", "i32:10"]
OUTPUT = ["-o", "out.safetensors"]


def line_of(mark):
    return 1 + SOURCE[: SOURCE.index(f"// {mark}")].count("\n")


@pytest.fixture(scope="module")
def folder(nvidia_tools, tmp_path_factory):
    """Has k.cu, and what three sets of flags make of it."""
    made = tmp_path_factory.mktemp("lines")
    (made / "k.cu").write_text(SOURCE)
    for name, flags in {"lines": ["-lineinfo"], "debug": ["-G"], "plain": []}.items():
        subprocess.run(
            [nvidia_tools / "nvcc", "-arch=sm_86", "-cubin", *flags, "k.cu", "-o", name], cwd=made, check=True
        )
    return made


@pytest.mark.parametrize("cubin", ["lines", "debug"])
def test_a_race_quotes_the_lines_of_both_its_sides(warpsmith, folder, cubin):
    launch = ["launch", folder / cubin, "swap", "--grid", 1, "--block", 64, "y=i32[64]", *OUTPUT]
    error = warpsmith.fails("WS-EMU-013", *launch, status=1)
    assert "kernel 'ns::swap<64>'" in error
    for mark in ["the read", "the write"]:
        assert f"(k.cu:{line_of(mark)})" in error
        assert re.search(rf"is at {folder}/k.cu:{line_of(mark)}: \S.*// {mark}$", error, re.MULTILINE)


@pytest.mark.parametrize("cubin", ["lines", "debug"])
def test_a_fault_in_a_librarys_function_is_shown_at_the_users_call(warpsmith, folder, cubin):
    launch = ["launch", folder / cubin, "count", "--grid", 1, "--block", 8, "y=i32[4]", *OUTPUT]
    error = warpsmith.fails("WS-EMU-010", *launch, status=1)
    assert f"k.cu:{line_of('the atomic')}: atomicAdd(y + threadIdx.x, 1);" in error
    assert {"lines": "which inlines device_atomic_functions.hpp", "debug": "in __iAtomicAdd"}[cubin] in error
    assert "-lineinfo" not in error


def test_a_fault_with_no_lines_says_how_to_get_them(warpsmith, folder):
    launch = ["launch", folder / "plain", "count", "--grid", 1, "--block", 8, "y=i32[4]", *OUTPUT]
    assert "compile with -lineinfo" in warpsmith.fails("WS-EMU-010", *launch, status=1)


@pytest.mark.parametrize("change", ["edited", "removed", "a folder"])
def test_a_file_that_is_not_as_it_was_compiled_is_not_quoted(warpsmith, folder, change):
    cubin = (folder / "lines").read_bytes().replace(b"k.cu\0", b"o.cu\0")
    Path("moved").write_bytes(cubin)
    other = folder / "o.cu"
    other.write_text(SOURCE)
    assert "atomicAdd" in warpsmith("disasm", "moved").stdout
    other.unlink()
    {"edited": lambda: other.write_text("\n" + SOURCE), "removed": lambda: None, "a folder": other.mkdir}[change]()
    listing = warpsmith("disasm", "moved").stdout
    other.rmdir() if change == "a folder" else other.unlink(missing_ok=True)
    assert f"  // o.cu:{line_of('the atomic')}\n" in listing
    assert "threadIdx" not in listing


def test_a_listing_has_lines_as_comments_whatever_their_text(warpsmith, folder):
    listing = warpsmith("disasm", folder / "lines").stdout
    assert "\n// ns::swap<64>(int*)\n" in listing
    assert f"  // k.cu:{line_of('the loop')}: y[threadIdx.x] += " in listing
    assert "\x1b" not in listing
    again = ws.disassemble(ws.assemble(listing))
    assert sorted(again.splitlines()) == sorted(re.sub(r"(?m)^  // .*\n", "", listing).splitlines())


def test_a_finding_has_the_lines_of_both_instructions(warpsmith, folder):
    cubin = bytearray((folder / "lines").read_bytes())
    # Clear the wait of the store that follows the shared load, in place, so that the cubin keeps its lines.
    listing = ws.disassemble(bytes(cubin), kernel="swap")
    clean, broken = (
        ws.assemble(re.sub(r"\[B[-\d]{6}(?=\S+ STG)", to, listing, count=1), check=False)
        for to in [r"\g<0>", "[B------"]
    )
    (word,) = {at // 16 * 16 for at in range(len(clean)) if clean[at] != broken[at]}
    Path("broken").write_bytes(cubin.replace(clean[word : word + 16], broken[word : word + 16]))

    result = warpsmith.attempt("check", "broken", "--kernel", "swap", "--json")
    (kernel,) = json.loads(result.stdout)["kernels"]
    finding = kernel["findings"][0]
    assert kernel["demangled"] == "ns::swap<64>(int*)"
    assert (finding["file"], finding["line"], finding["cause_line"]) == (f"{folder}/k.cu", *[line_of("the read")] * 2)
    assert finding["message"].count(f"(k.cu:{line_of('the read')})") == 2
    found = ws.check(Path("broken").read_bytes(), kernel="swap")[0]
    assert (found.file, found.line) == (finding["file"], finding["line"])


def test_overloads_are_told_apart_in_lists(warpsmith, folder):
    names = {line.split(" (sm_86)")[0] for line in warpsmith("check", folder / "plain").stdout.splitlines()}
    assert names == {"ns::swap<64>", "count", "sum(int*, int) [_Z3sumPii]", "sum(float*) [_Z3sumPf]"}
    error = warpsmith.fails("WS-CUBIN-005", "disasm", folder / "plain", "--kernel", "sum")
    assert error.splitlines()[1:] == ["  sum(float*) [_Z3sumPf]", "  sum(int*, int) [_Z3sumPii]"]


def test_a_profile_counts_by_line(warpsmith, folder):
    profile = json.loads(warpsmith("launch", folder / "lines", *SUM, "--profile", "--json").stdout)
    lines = {each["line"]: each for each in profile["lines"]}
    loop = lines[line_of("the loop")]
    assert (loop["store_requests"], loop["store_sectors"]) == (10, 40)
    assert loop["text"].startswith("y[threadIdx.x] += ")
    assert line_of("never") not in lines
    assert sum(each["executed"] for each in lines.values()) == profile["executed"]
    assert {each["line"] for each in profile["code"] if each["text"].startswith("STG")} == {
        line_of("the loop"),
        line_of("never"),
    }
    text = warpsmith("launch", folder / "lines", *SUM, "--profile").stdout
    assert re.search(rf"^ +{loop['executed']} .* k.cu:{line_of('the loop')}: y", text, re.MULTILINE)
    assert json.loads(warpsmith("launch", folder / "plain", *SUM, "--profile", "--json").stdout)["lines"] == []


def texts(element, kind):
    return [each.text for each in element.iter(f"{SVG}text") if each.get("class") == kind]


def test_a_picture_has_the_blocks_and_jumps_that_nvdisasm_draws(warpsmith, folder, nvidia_tools):
    cubin = folder / "lines"
    warpsmith("disasm", cubin, "--kernel", "sum(int*", "-o", "k.svg")
    picture = ElementTree.parse("k.svg").getroot()
    edges = {each.text for each in picture.iter(f"{SVG}title") if " to " in each.text}

    command = [nvidia_tools / "nvdisasm", "-bbcfg", "-poff", cubin]
    graph = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    graph = graph.split('subgraph "cluster__Z3sumPii"')[1].split("subgraph")[0]
    starts = dict(re.findall(r'^"([^"]+)"\n\[label=".*?([0-9a-f]{4}):', graph, re.MULTILINE))
    jumps = re.findall(r'^"([^"]+)":\S+ -> "([^"]+)"', graph, re.MULTILINE)
    assert edges == {f"0x{starts[source]} to 0x{starts[target]}" for source, target in jumps}
    assert len(edges) >= 4


def test_live_registers_are_nvdisasms_less_the_stack_pointer(folder, nvidia_tools):
    command = [nvidia_tools / "nvdisasm", "-c", "-plr", "-lrm", "count", folder / "plain"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for name in ["_ZN2ns4swapILi64EEEvPi", "_Z3sumPii"]:
        theirs = re.findall(r"/\*\w{4}\*/.*// \| *(\d+)", text.split(f"\n.text.{name}:")[1].split("//-----")[0])
        ours = texts(ElementTree.fromstring(ws.draw_control_flow((folder / "plain").read_bytes(), kernel=name)), "live")
        assert [int(count) + 1 for count in ours[1:]] == [int(count) for count in theirs[1 : len(ours)]]


def test_a_launchs_picture_shows_hot_blocks_and_escapes_the_source(warpsmith, folder):
    warpsmith("launch", folder / "lines", *SUM, "--svg", "k.svg", "--by-line")
    picture = ElementTree.parse("k.svg").getroot()
    assert not list(picture.iter(f"{SVG}script")) and not texts(picture, "code")
    blocks = list(picture.iter(f"{SVG}g"))
    hottest = min(blocks, key=lambda block: block[0].get("fill")[3:])
    assert "run 10 times" in texts(hottest, "heading")[0]
    assert any('</text><script>"&amp; \\x1b[2J' in line for line in texts(hottest, "source"))
    (idle,) = [
        block
        for block in blocks
        if any("// never" in line for line in texts(block, "source")) and "idle" in block.get("class")
    ][-1:]
    assert "never run" in texts(idle, "heading")[0]

    arguments = [np.zeros(512, "i4"), np.int32(10)]
    done = ws.launch((folder / "lines").read_bytes(), "sum(int*", arguments, grid=1, block=32, profile=True)
    assert done.profile.draw(by_line=True) == Path("k.svg").read_text()


def test_a_picture_is_refused_without_one_kernel_or_a_fitting_name(warpsmith, folder):
    assert "\n  count(int*)" in warpsmith.fails("WS-CUBIN-005", "disasm", folder / "plain", "-o", "k.svg")
    assert ".svg" in warpsmith.fails("WS-CLI-001", "disasm", folder / "plain", "--by-line")
    assert ".svg" in warpsmith.fails("WS-CLI-001", "launch", folder / "plain", *SUM, "--svg", "k.npy")
    assert warpsmith("disasm", folder / "debug", "--kernel", "count", "--emit", "svg").stdout.startswith("<svg")
