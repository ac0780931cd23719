#include "sass/emulator/undefined_bits.h"

#include <array>
#include <span>

#include "sass/emulator/issue.h"

namespace warpsmith::emulator {
namespace {

// How the bits of a result depend on those of a source.
enum class Reach : std::uint8_t {
  kEverywhere,  // No few trials could show that it does not.
  kCopy,        // Each on one, and none is dropped.
  kBitwise,     // Each on one at most.
  kUpward,      // Each on those at or below it, through carries.
  kPart,        // All of them on a part of the word.
};

Reach reach_of(const Issue& issue, const sass::Access& read) {
  using enum Opcode;
  switch (issue.opcode()) {
    case kMOV:
    case kSEL:
    case kFSEL:
      return Reach::kCopy;
    case kLOP3:
    case kPRMT:
    case kSHF:
    case kSGXT:
      return Reach::kBitwise;
    case kIMAD:
    case kLEA:
    case kIADD3:
    case kIADD:
    case kVIADD:
      return Reach::kUpward;
    case kI2F:
    case kF2F:
    case kIDP:
    case kR2P:
      return Reach::kPart;
    case kISETP:
      return issue.has(Mod::kEQ) || issue.has(Mod::kNE) ? Reach::kEverywhere : Reach::kPart;
    default:
      const bool selects = issue.decoded.instruction.operands[read.operand].select != sass::Select::kNone;
      return selects && stays_in_lane(issue.decoded) ? Reach::kPart : Reach::kEverywhere;
  }
}

// The bits of the result that change with the undefined ones. None of these instructions writes more than a pair.
Words bits_swayed(const Issue& issue, int number, const Words& undefined) {
  // The least and the greatest of integers with and without a sign, but for a large number in place of a half's NaN.
  constexpr std::array<std::uint32_t, 4> kFillings{0, kAllBits, 0x8000'0000, 0x7BFF'7BFF};
  Warp& warp = issue.warp;
  const int result = issue.decoded.result.index == sass::kZeroRegister ? number : issue.decoded.result.index;
  const bool has_result = issue.decoded.result.index != sass::kZeroRegister;
  struct State {
    Words low;
    Words high;
    decltype(Warp::predicates) predicates;
  };
  const auto state = [&] { return State{warp.registers[result], warp.registers[result + 1], warp.predicates}; };
  const State before = state();
  const Words value = warp.registers[number];
  const bool is_pair = has_result && issue.decoded.written[kFirstGeneralSlot + result + 1];
  const auto outcome_with = [&](std::uint32_t filling) {
    warp.registers[number] = each([&](int l) { return (value[l] & ~undefined[l]) | (filling & undefined[l]); });
    issue.decoded.run(issue);
    const State after = state();
    warp.registers[result] = before.low, warp.registers[result + 1] = before.high, warp.predicates = before.predicates;
    warp.registers[number] = value;
    return after;
  };
  const State first = outcome_with(kFillings[0]);
  Words bits{};
  Mask wholly = 0;
  for (const std::uint32_t filling : std::span{kFillings}.subspan(1)) {
    const State other = outcome_with(filling);
    if (has_result) bits = each([&](int l) { return bits[l] | (first.low[l] ^ other.low[l]); });
    if (is_pair) wholly |= lanes_where([&](int l) { return bits[l] != 0 || first.high[l] != other.high[l]; });
    for (std::size_t p = 0; p < first.predicates.size(); ++p) wholly |= first.predicates[p] ^ other.predicates[p];
  }
  return each([&](int l) { return has_lane(wholly, l) ? kAllBits : bits[l]; });
}

}  // namespace

Words bits_decided(const Issue& issue, const sass::Access& read, int number, const Taint& source, Mask lanes,
                   bool alone) {
  const Reach reach = reach_of(issue, read);
  Words undefined{};
  for_lanes(lanes, [&](int l) { undefined[l] = source.origins[l].bits; });
  const Mask whole = lanes_equal_to(undefined, kAllBits);

  // Of two undefined factors, each might happen to be zero and so hide the other.
  const bool may_drop_whole =
      issue.opcode() == Opcode::kPRMT || (alone && (reach == Reach::kBitwise || reach == Reach::kUpward));
  const Mask tried = reach == Reach::kEverywhere ? 0 : may_drop_whole ? lanes : lanes & ~whole;
  const Words swayed = tried != 0 ? bits_swayed(issue, number, undefined) : kZeros;
  return each([&](int l) {
    if (!has_lane(tried, l) || (reach == Reach::kPart && swayed[l] != 0)) return kAllBits;
    return reach == Reach::kUpward && has_lane(whole, l) ? swayed[l] | -swayed[l] : swayed[l];
  });
}

}  // namespace warpsmith::emulator
