// The meaning of each instruction. Each file of this folder gives a table for one family.
//
// A row lists the modifiers that its handler honours or may ignore. An instruction with any other is refused by name,
// so a modifier that joins the instruction table can never be silently dropped here.
#pragma once

#include <span>

#include "sass/emulator/issue.h"

namespace warpsmith::emulator {

struct Meaning {
  Opcode opcode = Opcode::kNOP;
  Opcode twin = Opcode::kNOP;  // Another with the same meaning, such as its form on the uniform datapath; or itself.
  Handler run = nullptr;
  sass::Modifiers modifiers;
};

std::span<const Meaning> move_meanings();
std::span<const Meaning> integer_meanings();
std::span<const Meaning> float_meanings();
std::span<const Meaning> mufu_meanings();
std::span<const Meaning> half_meanings();
std::span<const Meaning> conversion_meanings();
std::span<const Meaning> float_pack_meanings();
std::span<const Meaning> tensor_meanings();
std::span<const Meaning> warpgroup_meanings();
std::span<const Meaning> matrix_move_meanings();
std::span<const Meaning> transfer_meanings();
std::span<const Meaning> atomic_meanings();
std::span<const Meaning> collective_meanings();
std::span<const Meaning> control_meanings();
std::span<const Meaning> mbarrier_meanings();
std::span<const Meaning> bulk_copy_meanings();
std::span<const Meaning> tensor_copy_meanings();
std::span<const Meaning> cluster_meanings();

// Before Hopper, loads and atomics use mbarriers, and the cubin lists which do. Null for any other instruction.
Handler plain_mbarrier_handler(const sass::Instruction& instruction, bool is_listed);

// For an instruction that has no meaning here, a handler that refuses it.
Handler handler_for(const sass::Instruction& instruction);

// The handler for this processor: on x86-64 it is compiled twice, once for AVX2 and FMA.
#if defined(__x86_64__)
template <Handler Body>
[[gnu::target("avx2,fma,bmi,bmi2,popcnt"), gnu::flatten]] void with_avx2(const Issue& issue) {
  Body(issue);
}

bool processor_has_avx2();

template <Handler Body>
Handler vectorised() {
  return processor_has_avx2() ? with_avx2<Body> : Body;
}
#else
template <Handler Body>
Handler vectorised() {
  return Body;
}
#endif

// How a comparison's result joins a predicate: by AND, OR or XOR.
inline Mask join_predicates(const Issue& issue, Mask outcome, Mask other) {
  if (issue.has(Mod::kOR)) return outcome | other;
  return issue.has(Mod::kXOR) ? outcome ^ other : outcome & other;
}

// The two results of ISETP and its kin: the outcome and its opposite, each joined to the first predicate source.
inline void set_comparison(const Issue& issue, Mask outcome) {
  const Mask other = issue.predicate(0, kAllLanes);
  issue.set_predicate(0, join_predicates(issue, outcome, other));
  issue.set_predicate(1, join_predicates(issue, ~outcome, other));
}

// The lanes where the instruction's comparison holds, given where each of three relations does. Where none does, the
// operands are unordered.
Mask comparison_holds(const Issue& issue, Mask less, Mask equal, Mask greater);

template <typename T>
Mask compare(const Issue& issue, const Lanes<T>& a, const Lanes<T>& b) {
  return comparison_holds(issue, lanes_where([&](int l) { return a[l] < b[l]; }),
                          lanes_where([&](int l) { return a[l] == b[l]; }),
                          lanes_where([&](int l) { return a[l] > b[l]; }));
}

// Faults unless all 32 lanes run the instruction, as one that works on matrices needs.
void require_whole_warp(const Issue& issue);

// The registers from an operand's on. RZ gives four of zeros.
const Words* fragment_of(const Issue& issue, const Operand& operand);

inline constexpr sass::Modifiers kComparisons{
    Mod::kF,   Mod::kLT,  Mod::kEQ,  Mod::kLE,  Mod::kGT,  Mod::kNE,  Mod::kGE,  Mod::kT,  Mod::kNUM, Mod::kNan,
    Mod::kLTU, Mod::kEQU, Mod::kLEU, Mod::kGTU, Mod::kNEU, Mod::kGEU, Mod::kAND, Mod::kOR, Mod::kXOR};
inline constexpr sass::Modifiers kRoundings{Mod::kRM, Mod::kRP, Mod::kRZ};

}  // namespace warpsmith::emulator
