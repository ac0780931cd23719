// PTX for the cubin and listing tests, between them using each part of the container.
#pragma once

#include <string>
#include <string_view>

#include "core/format.h"

namespace warpsmith::test {

inline std::string ptx_module(std::string_view body, std::string_view target = "sm_80") {
  const bool is_blackwell = target.starts_with("sm_1");
  return strf(".version {}\n.target {}\n.address_size 64\n{}", is_blackwell ? "8.8" : "8.4", target, body);
}

// It keeps the state of its allocator in the reserved shared memory.
inline std::string ptx_with_tcgen05() {
  return ptx_module(R"(.visible .entry k() {
    .shared .align 4 .u32 s; .reg .b32 a; mov.u32 a, s;
    tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [a], 32; ld.shared.u32 a, [s];
    tcgen05.dealloc.cta_group::1.sync.aligned.b32 a, 32; ret; })",
                    "sm_100a");
}

// Data in every place, pointers among it, a system call, a jump table and a subroutine.
inline std::string ptx_with_everything() {
  return ptx_module(R"(
.const .align 4 .u32 table[4] = {1, 2, 3, 4};
.global .align 4 .u32 counter;
.global .align 8 .u32 numbers[4] = {7, 8, 9, 10};
.global .align 8 .u64 pointer = generic(numbers) + 4;
.extern .func (.param .b32 r) vprintf(.param .b64 format, .param .b64 values);
.visible .entry data(.param .u64 out, .param .u32 n) .maxntid 64 {
  .reg .b64 p, q; .reg .b32 i, v, w; .reg .f32 f;
  .local .align 4 .u32 scratch[8];
  ld.param.u64 p, [out]; ld.param.u32 i, [n];
  mul.wide.u32 q, i, 4; mov.u64 p, scratch; add.u64 p, p, q; st.local.u32 [p], i;
  ld.local.u32 w, [scratch + 4]; ld.const.u32 v, [table + 8]; add.s32 v, v, w;
  ld.global.u64 q, [pointer]; ld.u32 w, [q]; add.s32 v, v, w;
  atom.global.add.u32 w, [counter], v;
  cvt.rn.f32.s32 f, w; div.rn.f32 f, 0f3F800000, f;
  ld.param.u64 p, [out]; st.global.f32 [p], f; ret; }
.visible .entry jumps(.param .u64 out, .param .u32 n) {
  .reg .b64 p; .reg .b32 i, v;
  ld.param.u64 p, [out]; ld.param.u32 i, [n]; ld.global.u32 v, [p];
  cases: .branchtargets a, b, c, d;
  brx.idx i, cases;
  a: st.global.u32 [p + 4], v; ret;
  b: mul.lo.s32 v, v, v; st.global.u32 [p + 8], v; ret;
  c: popc.b32 v, v; st.global.u32 [p + 12], v; ret;
  d: brev.b32 v, v; st.global.u32 [p + 16], v; ret; }
.visible .entry prints(.param .u64 text) {
  .reg .b64 p; ld.param.u64 p, [text];
  { .param .b64 a; .param .b64 b; .param .b32 r; st.param.b64 [a], p; st.param.b64 [b], 0; call (r), vprintf, (a, b); }
  ret; }
)");
}

}  // namespace warpsmith::test
