// PTX that draws out of ptxas each instruction form that the code generator may emit.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/format.h"

namespace warpsmith::test {

// `signature` has a letter for the result D, an '=', and one for each of the operands A, B and C: r for b32, l for b64,
// f for f32 and d for f64. Also at hand: predicates p and q (which is set), b16 h and k, b32 u, b64 t, the global
// address o, and the shared address s.
struct Probe {
  std::string signature;
  std::string body;
};

// The probes in which '#' stands for each of `choices`.
inline std::vector<Probe> for_each_of(const std::vector<std::string_view>& choices,
                                      const std::vector<Probe>& patterns) {
  std::vector<Probe> probes;
  for (const Probe& pattern : patterns) {
    for (const std::string_view choice : choices) {
      Probe& probe = probes.emplace_back(pattern);
      for (auto at = probe.body.find('#'); at != std::string::npos; at = probe.body.find('#', at + choice.size())) {
        probe.body.replace(at, 1, choice);
      }
    }
  }
  return probes;
}

inline std::vector<std::vector<Probe>> integer_probes() {
  return {
      for_each_of({"add.s32", "sub.s32", "mul.lo.s32", "mul.hi.s32", "mul.hi.u32", "min.s32", "min.u32", "xor.b32",
                   "shl.b32", "shr.s32", "shr.u32"},
                  {{"r=rr", "# D, A, B;"}}),
      for_each_of({"add.s64", "sub.s64"}, {{"l=ll", "# D, A, B;"}}),
      for_each_of({"shl.b64", "shr.s64", "shr.u64"}, {{"l=lr", "# D, A, B;"}}),
      for_each_of({"s32", "u32"}, {{"l=rr", "mul.wide.# D, A, B;"}, {"l=rrl", "mul.wide.# t, A, B; add.s64 D, t, C;"}}),
      {{"r=rrr", "mad.lo.s32 D, A, B, C;"},
       {"r=rrr", "add.s32 u, A, B; add.s32 D, u, C;"},
       {"r=rr", "shl.b32 u, A, 2; add.s32 D, u, B;"},
       {"l=ll", "shl.b64 t, A, 2; add.s64 D, t, B;"},
       {"l=r", "mov.b64 D, 0; @q ld.volatile.global.b64 D, [o + 8];"},
       {"r=r", "abs.s32 D, A;"},
       {"r=r", "mov.b32 D, A;"},
       {"l=l", "mov.b64 D, A;"},
       {"r=rr", "prmt.b32 D, A, B, 0x5410;"},
       {"r=rr", "setp.lt.s32 p, A, B; not.b32 u, A; selp.b32 D, u, B, p;"},
       {"l=ll", "setp.lt.s64 p, A, B; selp.b64 D, A, B, p;"},
       {"r=rr",
        "setp.lt.s32 p, A, B; vote.sync.any.pred p, p, -1; vote.sync.any.pred q, q, -1; xor.pred p, p, q; selp.b32 D, "
        "A, 3, p;"}},
      {{"r=rr", "shr.u32 u, A, 5; add.s32 D, u, B;"}},
      {{"r=rr", "and.b32 u, A, B; setp.ne.s32 p, u, 0; vote.sync.ballot.b32 D, p, -1;"}},
      // Where there is IADD.64, it takes an explicit carry to get a pair of IADD3.
      {{"r=rr", "add.cc.u32 u, A, B; addc.u32 D, u, B;"}},
      {{"l=l", "add.s64 D, A, 13;"}},
      // One choice alone may become a guarded load of the parameter.
      {{"r=rr", "setp.lt.s32 p, A, u; selp.b32 D, A, B, p; selp.b32 u, B, u, p; xor.b32 D, D, u; xor.b32 D, D, A;"}},
      // Among multiplications, ptxas keeps shifts off the multiplier.
      for_each_of(
          {"add.s32", "xor.b32"},
          {{"r=rr", "mul.lo.s32 B, B, B; mul.lo.s32 B, B, B; mul.hi.s32 B, B, B; shl.b32 u, A, 2; # D, u, B;"}}),
  };
}

inline std::vector<std::vector<Probe>> float_probes() {
  return {
      for_each_of({"add.rn", "mul.rn", "min.NaN"}, {{"f=ff", "#.f32 D, A, B;"}}),
      for_each_of({"add.rn", "mul.rn"}, {{"d=dd", "#.f64 D, A, B;"}}),
      for_each_of({"rn", "rm", "rp", "rz"}, {{"f=fff", "fma.#.f32 D, A, B, C;"},
                                             {"d=ddd", "fma.#.f64 D, A, B, C;"},
                                             {"f=d", "cvt.#.f32.f64 D, A;"},
                                             {"f=r", "cvt.#.f32.s32 D, A;"},
                                             {"f=r", "cvt.#.f32.u32 D, A;"},
                                             {"f=l", "cvt.#.f32.s64 D, A;"},
                                             {"f=l", "cvt.#.f32.u64 D, A;"},
                                             {"d=l", "cvt.#.f64.s64 D, A;"},
                                             {"d=l", "cvt.#.f64.u64 D, A;"}}),
      for_each_of({"rni.s", "rmi.s", "rpi.s", "rzi.s", "rni.u", "rmi.u", "rpi.u", "rzi.u"},
                  {{"r=f", "cvt.#32.f32 D, A;"},
                   {"l=f", "cvt.#64.f32 D, A;"},
                   {"r=d", "cvt.#32.f64 D, A;"},
                   {"l=d", "cvt.#64.f64 D, A;"}}),
      for_each_of({"s32", "u32"}, {{"d=r", "cvt.rn.f64.# D, A;"}}),
      for_each_of({"bf16x2", "f16x2"}, {{"r=ff", "cvt.rn.#.f32 D, A, B;"}}),
      for_each_of({"ex2", "lg2", "rcp", "rsqrt", "sqrt"}, {{"f=f", "#.approx.ftz.f32 D, A;"}}),
      for_each_of({"rcp", "rsqrt"}, {{"d=d", "#.approx.ftz.f64 D, A;"}}),
      for_each_of({"h", "k"}, {{"f=r", "add.s32 u, A, 1; mov.b32 {h, k}, u; cvt.f32.f16 D, #;"}}),
      {{"f=f", "tanh.approx.f32 D, A;"}, {"d=f", "cvt.f64.f32 D, A;"}},
  };
}

// ptxas likes to invert a comparison, so each is offered both ways, and joined to another predicate both ways.
inline std::vector<std::vector<Probe>> comparison_probes() {
  std::vector<Probe> integers;
  std::vector<Probe> floats;
  for (const std::string_view type : {"rs32", "ru32", "ls64", "lu64", "ff32", "df64"}) {
    for (const std::string_view join : {"and", "or"}) {
      (type[1] == 'f' ? floats : integers)
          .push_back({strf("r={0}{0}", type[0]),
                      strf("setp.#.{}.{} p, A, B, q; vote.sync.ballot.b32 D, p, -1;", join, type.substr(1))});
      if (type[0] == 'l')
        integers.push_back(
            {"r=l", strf("setp.#.{}.{} p, A, 13, q; vote.sync.ballot.b32 D, p, -1;", join, type.substr(1))});
    }
  }
  return {for_each_of({"lt", "le", "gt", "ge", "eq", "ne"}, integers),
          for_each_of({"lt", "le", "gt", "ge", "eq", "neu", "geu", "gtu", "leu", "ltu", "ne"}, floats)};
}

inline std::vector<std::vector<Probe>> memory_and_warp_probes() {
  const std::vector<Probe> accesses{
      {"r=r", "ld.#.u8 D, [@ + 1];"},
      {"r=r", "ld.#.u16 D, [@ + 2];"},
      {"r=r", "ld.#.u32 D, [@ + 4];"},
      {"l=r", "ld.#.u64 D, [@ + 8];"},
      {"l=r", "ld.#.v2.u64 {D, t}, [@ + 16]; xor.b64 D, D, t;"},
  };
  std::vector<Probe> probes = for_each_of({"global", "global.nc", "shared"}, accesses);
  for (const Probe& store : for_each_of({"global", "shared"}, {{"r=r", "st.#.u8 [@ + 33], A;"},
                                                               {"r=r", "st.#.u16 [@ + 34], A;"},
                                                               {"r=r", "st.#.u32 [@ + 36], A;"},
                                                               {"r=l", "st.#.u64 [@ + 40], A;"},
                                                               {"r=ll", "st.#.v2.u64 [@ + 48], {A, B};"}})) {
    probes.push_back({store.signature, store.body + " bar.sync 0; mov.b32 D, 0;"});
  }
  for (Probe& probe : probes)
    probe.body[probe.body.find('@')] = probe.body.find("shared") == std::string::npos ? 'o' : 's';
  return {
      probes,
      for_each_of({"idx", "down", "bfly"}, {{"r=rr", "shfl.sync.#.b32 D, A, B, 31, -1;"}}),
      for_each_of({"all", "any"}, {{"r=r", "vote.sync.#.pred p, q, -1; selp.b32 D, A, 3, p;"}}),
      {{"r=rr", "shfl.sync.up.b32 D, A, B, 0, -1;"}},
      for_each_of({"max", "add"}, {{"r=l", "red.global.#.u64 [o + 8], A; mov.b32 D, 0;"}}),
      {{"r=r", "red.global.add.u32 [o + 8], A; mov.b32 D, 0;"}},
      {{"r=r",
        "mov.b32 D, A; @q bra OUT; AGAIN: ld.volatile.global.b32 D, [o]; setp.lt.s32 p, D, 4; @p bra AGAIN;"
        "shfl.sync.bfly.b32 D, D, 1, 31, -1; OUT: bar.sync 0;"}},
      {{"r=r", "mov.b32 D, A; AGAIN: mad.lo.s32 D, D, D, A; setp.lt.s32 p, D, 4; @p bra AGAIN;"}},
  };
}

inline std::vector<std::vector<Probe>> tensor_probes() {
  return {
      for_each_of({"x4", "x4.trans"},
                  {{"r=", ".reg .b32 m<3>; ldmatrix.sync.aligned.m8n8.#.shared.b16 {D, m0, m1, m2}, [s + 16];"}}),
      for_each_of({"f16.f16", "bf16.bf16"},
                  {{"f=rf",
                    ".reg .f32 m<3>; mma.sync.aligned.m16n8k16.row.col.f32.#.f32 {D, m0, m1, m2}, {A, A, A, A}, "
                    "{u, u}, {B, B, B, B};"}}),
      // On sm_120, it takes a product's sums to have ptxas clear registers with CS2R.
      {{"f=r",
        ".reg .f32 m<3>; mov.f32 D, 0.0; mov.f32 m0, D; mov.f32 m1, D; mov.f32 m2, D; AGAIN: "
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {D, m0, m1, m2}, {A, A, A, A}, {u, u}, {D, m0, m1, m2};"
        "setp.lt.f32 p, m1, m2; vote.sync.any.pred p, p, -1; @p bra AGAIN;"}},
      for_each_of({"16", "16, q"}, {{"r=",
                                     "bar.sync 0; cp.async.cg.shared.global [s + 16], [o], #; cp.async.commit_group;"
                                     "cp.async.wait_group 0; ld.shared.b32 D, [s];"}}),
  };
}

// With every operand in a register, or with the one at `special` an immediate or a parameter.
inline std::string probe_instance(const Probe& probe, std::size_t special, bool immediate) {
  const auto type_of = [](char letter) {
    return letter == 'r' ? "b32" : letter == 'l' ? "b64" : letter == 'f' ? "f32" : "f64";
  };
  std::string text =
      strf("{{ .reg .{} D; ld.volatile.global.b32 u, [o]; setp.gt.s32 q, u, 9;\n", type_of(probe.signature[0]));
  for (std::size_t i = 0; i + 2 < probe.signature.size(); ++i) {
    const char letter = probe.signature[i + 2];
    const char* literal = letter == 'r' ? "13" : letter == 'l' ? "0x1234567812345" : "3.0";
    const char* instruction = i != special ? "ld.volatile.global" : immediate ? "mov" : "ld.param";
    const std::string source = i != special ? "[o]" : immediate ? literal : strf("[p{}]", letter);
    text += strf(".reg .{0} {1}; {2}.{0} {1}, {3};\n", type_of(letter), "ABC"[i], instruction, source);
  }
  return text + strf("{} st.volatile.global.{} [o], D; }}\n", probe.body, type_of(probe.signature[0]));
}

// A kernel for each group and kind of operand, since ptxas moves a parameter into a register if that is of use.
inline std::string ptx_probes() {
  constexpr std::string_view kOpening =
      R"((.param .b64 out, .param .b32 pr, .param .f32 pf, .param .b64 pl, .param .f64 pd) {
    .reg .b64 o, t; .reg .b32 u, s; .reg .b16 h, k; .reg .pred p, q; .shared .align 16 .b8 space[1024];
    ld.param.b64 o, [out]; mov.u32 u, %tid.x; mul.wide.u32 t, u, 16; add.s64 o, o, t; ld.volatile.global.b32 s, [o];
  )";
  std::string ptx = ".version 8.0\n.target sm_80\n.address_size 64\n";
  int kernels = 0;
  for (const auto& groups :
       {integer_probes(), float_probes(), comparison_probes(), memory_and_warp_probes(), tensor_probes()}) {
    for (const std::vector<Probe>& group : groups) {
      for (std::size_t variant = 0; variant < 7; ++variant) {
        const std::size_t special = variant / 2;  // The last variant has none.
        std::string body;
        for (const Probe& probe : group) {
          const std::size_t operands = probe.signature.size() - 2;
          if (special == 3 || (special < operands && (special > 0 || probe.body.starts_with("mov")))) {
            body += probe_instance(probe, special, variant % 2 == 0);
          }
        }
        if (!body.empty()) ptx += strf(".entry probe{}{}{}}}\n", kernels++, kOpening, body);
      }
    }
  }
  return ptx;
}

}  // namespace warpsmith::test
