#include "alpha/argmax.h"

#include <algorithm>

#include "alpha/build.h"
#include "alpha/errors.h"
#include "alpha/reduction.h"
#include "core/fail.h"

namespace warpsmith::alpha {
namespace {

constexpr FragmentRegisters kAcrossLanes{.thread = 0, .accumulator = 13, .scratch = 14, .identity = 15};

// A lane's claim is one of these less its index. All are positive, normal floats, whose order is that of their bits,
// so the block's maximum prefers a NaN, and then the lowest index.
constexpr std::uint32_t kClaimOfLargest = 0x4000'0000;
constexpr std::uint32_t kClaimOfNan = 0x5000'0000;
constexpr std::uint32_t kClaimIndexMask = 0x0fff'ffff;

// A lane past the end still holds 0.0 here, so it raises no flag.
void validate_candidate(ProgramWriter& w) { w.add(kSafe, "FSETP.GEU.OR P1, PT, |R10|, +INF, P1"); }

// A lane meets its indices in rising order, so only a larger logit, or its first NaN, replaces its best.
void take_candidate(ProgramWriter& w) {
  w.add(kSafe, "FSETP.NUM.AND P2, PT, R11, R11, PT");
  w.add(kSafe, "FSETP.GTU.AND P2, PT, R10, R11, P2");
  w.add(kSafe, "@P2 MOV R11, R10");
  w.add(kSafe, "@P2 MOV R12, R3");
}

void maximum_of_r13(ProgramWriter& w) {
  w.splice(identity_reduction(maximum_combine, kAcrossLanes, kNegativeInfinityBits));
}

// Leaves the winning index in R12 and whether any logit was not finite in R10, in every lane.
void agree_across_lanes(ProgramWriter& w) {
  w.add(kSafe, "MOV R13, R11");
  maximum_of_r13(w);
  w.add(kSafe, "FSETP.EQ.AND P2, PT, R11, R13, PT");
  w.add(kSafe, "FSETP.NAN.AND P3, PT, R11, R11, PT");
  w.add(kSafe, "MOV R13, 0x0");
  w.add(kSafe, "@P2 IADD3 R13, -R12, {:#x}, RZ", kClaimOfLargest);
  w.add(kSafe, "@P3 IADD3 R13, -R12, {:#x}, RZ", kClaimOfNan);
  maximum_of_r13(w);
  w.add(kSafe, "IADD3 R12, -R13, RZ, RZ");
  w.add(kSafe, "LOP3.LUT R12, R12, {:#x}, RZ, 0xc0, !PT", kClaimIndexMask);

  w.add(kSafe, "SEL R13, RZ, 0x40000000, !P1");
  maximum_of_r13(w);
  w.add(kSafe, "SHF.R.U32.HI R10, RZ, 0x1e, R13");
}

void store_from_lane_zero(ProgramWriter& w) {
  w.add(kSafe, "ISETP.GT.U32.AND P0, PT, R0, 0x0, PT");
  w.add(kSafe, "MOV R13, 0x0");
  w.add(kSafe, "IMAD.WIDE.U32 R28, RZ, R4, c[0x0][0x160]");
  w.add(kSafe, "IMAD.WIDE.U32 R14, RZ, R4, c[0x0][0x170]");
  w.add(kSafe, "@!P0 STG.E.64 [R28], R12");
  w.add(kSafe, "@!P0 STG.E [R14], R10");
}

}  // namespace

Program argmax_partial_slot(std::uint32_t slot, std::uint32_t last_lane) {
  if (slot >= kMostLogits / kArgmaxLanes || last_lane >= kArgmaxLanes) {
    fail(errors::kAlphaParameter, "the slot is {} and its last lane {}, but they must be below {} and {}", slot,
         last_lane, kMostLogits / kArgmaxLanes, kArgmaxLanes);
  }
  ProgramWriter w;
  w.add(kSafe, "ISETP.GT.U32.AND P0, PT, R0, {:#x}, PT", last_lane);
  w.add(kSafe, "IADD3 R3, R0, {:#x}, RZ", slot * kArgmaxLanes);
  w.add(kSafe, "IMAD.WIDE.U32 R28, R3, R4, c[0x0][0x168]");
  w.add(kSafe, "MOV R10, 0x0");
  w.add(set_barrier(0), "@!P0 LDG.E R10, [R28]");
  w.add(wait_barrier(0), "@!P0 IADD3 R10, R10, 0x0, RZ");  // It only carries the wait.
  validate_candidate(w);
  w.add(kSafe, "@P0 MOV R10, {:#x}", kNegativeInfinityBits);
  take_candidate(w);
  return std::move(w).finish();
}

Program argmax_program(std::uint64_t length) {
  if (length == 0 || length > kMostLogits) {
    fail(errors::kAlphaParameter, "the row has {} logits, but must have from 1 to {}", length, kMostLogits);
  }
  ProgramWriter w;
  w.add(set_barrier(0), "S2R R0, SR_TID.X");
  w.add(kSafe, "MOV R4, 0x4");
  w.add(kSafe, "MOV R11, {:#x}", kNegativeInfinityBits);
  w.add(wait_barrier(0), "MOV R12, R0");
  w.add(kSafe, "ISETP.GT.U32.AND P1, PT, RZ, 0x0, PT");
  for (std::uint32_t first = 0; first < length; first += kArgmaxLanes) {
    w.splice(argmax_partial_slot(first / kArgmaxLanes, std::min<std::uint32_t>(length - first, kArgmaxLanes) - 1));
  }
  agree_across_lanes(w);
  store_from_lane_zero(w);
  w.add(kSafe, "EXIT");
  return std::move(w).finish();
}

Image build_argmax(std::uint64_t length) { return build_image(argmax_program(length)); }

sass::Kernel argmax_kernel(std::uint64_t length) {
  return runnable("alpha_argmax", argmax_program(length), 3, kArgmaxLanes, kReductionSharedBytes);
}

}  // namespace warpsmith::alpha
