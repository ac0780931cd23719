"""Every form that ptxas gives PTX's asynchronous instructions has a row, and its control codes draw no finding."""

import itertools
import subprocess

import pytest

import warpsmith as ws

KERNEL = """
.visible .entry k{number}(.param .u64 x, .param .u32 y, .param .align 64 .b8 map[128]) .maxnreg 128 {{
  .reg .b64 X, M, A, Z; .reg .b32 s, a, b, u; .reg .b16 h; .reg .pred p; .shared .align 128 .b8 S[1024];
  ld.param.u64 X, [x]; ld.param.u32 u, [y]; cvt.u16.u32 h, u; mov.u64 M, map; cvta.param.u64 M, M;
  ld.local.v2.u32 {{s, a}}, [0]; ld.local.u32 b, [8]; ld.local.v2.u64 {{A, Z}}, [16]; setp.eq.u32 p, a, b;
  {statement};
  @p st.local.u32 [32], a; st.local.u64 [40], A; ret;
}}"""
SIGNALS = "mbarrier::complete_tx::bytes"
INTEGER_OPERATIONS = ["add", "min", "max", "inc", "dec", "and", "or", "xor"]


def ampere_statements():
    for space, address in [(".shared", "s+8"), (".shared", "S"), ("", "Z+8"), ("", "X")]:
        yield f"mbarrier.init{space}.b64 [{address}], a"
        yield f"mbarrier.inval{space}.b64 [{address}]"
        yield f"mbarrier.test_wait{space}.b64 p, [{address}], A"
        yield f"mbarrier.test_wait.parity{space}.b64 p, [{address}], a"
        for drop, noinc in [("", ""), ("_drop", ".noinc")]:
            yield f"mbarrier.arrive{drop}{space}.b64 A, [{address}]"
            yield f"mbarrier.arrive{drop}.noComplete{space}.b64 A, [{address}], a; mbarrier.pending_count.b64 a, A"
            yield f"cp.async.mbarrier.arrive{noinc}{space}.b64 [{address}]"


def synchronising_statements():
    for drop, expect in itertools.product(["", "_drop"], ["", ".expect_tx"]):
        yield f"mbarrier.arrive{drop}{expect}.shared.b64 A, [s], a"
        yield f"mbarrier.arrive{drop}{expect}.release.cluster.shared::cluster.b64 _, [s], a"
    yield from (f"mbarrier.{kind}_tx.shared.b64 [s], a" for kind in ["expect", "complete"])
    yield from (f"L: mbarrier.try_wait.parity.shared.b64 p, [S], a{time}; @!p bra L" for time in ["", ", b", ", 99"])
    yield from (f"fence.proxy.{proxy}" for proxy in ["async", "async.global", "async.shared::cta", "alias"])
    yield "fence.proxy.tensormap::generic.release.gpu; fence.proxy.tensormap::generic.acquire.gpu [Z], 128"
    yield "prefetch.tensormap [M]"
    yield "barrier.cluster.arrive; barrier.cluster.wait"
    yield "elect.sync a|p, b"
    yield "setmaxnreg.dec.sync.aligned.u32 40; setmaxnreg.inc.sync.aligned.u32 232"
    yield from (f"atom.shared::cluster.add.{kind} a, [s], b" for kind in ["u32", "f32", "noftz.f16x2"])
    for kind, value in [("u32", "a"), ("u64", "A"), ("v4.u32", "{a, b, a, u}")]:
        yield f"st.async.shared::cluster.{SIGNALS}.{kind} [s+16], {value}, [b]"
    for kind in ["add.u64", "min.s32", "max.u32", "inc.u32", "dec.u32", "and.b32", "or.b32", "xor.b32"]:
        yield f"red.async.relaxed.cluster.shared::cluster.{SIGNALS}.{kind} [s], {'A' if '64' in kind else 'a'}, [b]"


def copy_statements():
    yield f"cp.async.bulk.shared::cluster.shared::cta.{SIGNALS} [u], [S], 256, [s]"
    yield f"cp.reduce.async.bulk.shared::cluster.shared::cta.{SIGNALS}.min.s32 [u], [S], 256, [s]"
    for hint, policy in [("", ""), (".L2::cache_hint", ", X")]:
        yield f"cp.async.bulk.prefetch.L2.global{hint} [Z], u{policy}"
        yield f"cp.async.bulk.global.shared::cta.bulk_group{hint} [Z], [S], u{policy}; cp.async.bulk.commit_group"
        for kind in ["add.noftz.f16", "max.bf16", "add.f32", "add.f64", "min.s64", "xor.b64", "inc.u32"]:
            yield f"cp.reduce.async.bulk.global.shared::cta.bulk_group{hint}.{kind} [X], [s], u{policy}"
        casts = [("", ""), (".multicast::cluster", ", h")]
        for cast, mask in casts:
            yield f"cp.async.bulk.shared::cluster.global.{SIGNALS}{cast}{hint} [s], [X], u, [S]{mask}{policy}"
        for rank, image in [(1, 0), (2, 0), *itertools.product([3, 4, 5], [0, 1])]:
            box = "[M, {" + ", ".join("abu17"[:rank]) + "}]"
            load, store = (".im2col", ".im2col_no_offs") if image else ("", "")
            offsets = ", {" + ", ".join("h" * (rank - 2)) + "}" if image else ""
            tensor, operation = f"async.bulk.tensor.{rank}d", INTEGER_OPERATIONS[rank + 3 * image - 1]
            for cast, mask in casts:
                operands = f"[s], {box}, [S]{offsets}{mask}{policy}"
                yield f"cp.{tensor}.shared::cluster.global{load}.{SIGNALS}{cast}{hint} {operands}"
            yield f"cp.{tensor}.global.shared::cta{store}.bulk_group{hint} {box}, [s]{policy}"
            yield f"cp.reduce.{tensor}.global.shared::cta.{operation}{store}.bulk_group{hint} {box}, [s]{policy}"
            yield f"cp.async.bulk.prefetch.tensor.{rank}d.L2.global{load}{hint} {box}{offsets}{policy}"


def blackwell_statements(target):
    yield "st.bulk.shared::cta [s], A, 0"
    yield "cp.async.bulk.global.shared::cta.bulk_group.cp_mask [X], [S], u, h"
    yield f"clusterlaunchcontrol.try_cancel.async.shared::cta.{SIGNALS}.b128 [s], [S]"
    yield f"cp.async.bulk.tensor.2d.shared::cta.global.tile::gather4.{SIGNALS} [s], [M, {{a, b, u, 1, 2}}], [S]"
    if target == "sm_100a":
        yield f"clusterlaunchcontrol.try_cancel.async.shared::cta.{SIGNALS}.multicast::cluster::all.b128 [s], [S]"
        yield "cp.async.bulk.tensor.2d.global.shared::cta.tile::scatter4.bulk_group [M, {a, b, u, 1, 2}], [s]"
        yield "cp.async.bulk.prefetch.tensor.2d.L2.global.tile::gather4 [M, {a, b, u, 1, 2}]"
        yield f"cp.async.bulk.tensor.2d.shared::cluster.global.{SIGNALS}.cta_group::2 [s], [M, {{a, b}}], [S]"
        for mode in ["w", "w::128"]:
            operands = "[s], [M, {a, b, u}], [S], {h, h}"
            yield f"cp.async.bulk.tensor.3d.shared::cluster.global.im2col::{mode}.{SIGNALS} {operands}"


@pytest.mark.parametrize("target", ["sm_80", "sm_90a", "sm_100a", "sm_120a"])
def test_each_form_round_trips_with_no_raw_word_or_hazard(nvidia_tools, tmp_path, target):
    statements = list(ampere_statements())
    if target != "sm_80":
        statements += [*synchronising_statements(), *copy_statements()]
    if target in ["sm_100a", "sm_120a"]:
        statements += blackwell_statements(target)
    kernels = "".join(KERNEL.format(number=number, statement=text) for number, text in enumerate(statements))
    (tmp_path / "k.ptx").write_text(f".version 8.8\n.target {target}\n.address_size 64\n{kernels}")
    subprocess.run([nvidia_tools / "ptxas", f"-arch={target}", "k.ptx", "-o", "k.cubin"], cwd=tmp_path, check=True)
    cubin = (tmp_path / "k.cubin").read_bytes()

    listing = ws.disassemble(cubin)
    assert ".raw" not in listing
    assert ws.disassemble(ws.assemble(listing, check=False)) == listing
    # A copy that stands alone has no wait.
    assert [finding for finding in ws.check(cubin) if finding.kind != "asynchronous"] == []
