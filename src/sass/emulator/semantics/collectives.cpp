// Instructions that pass values between the lanes of a warp, and the barriers of a block.
#include <algorithm>

#include "sass/emulator/semantics/addressing.h"
#include "sass/emulator/semantics/numbers.h"

namespace warpsmith::emulator {
namespace {

[[gnu::noinline]] void taint_shuffled(const Issue& issue, const Lanes<int>& from) {
  const Taints* carried = carried_taints(issue);
  const bool checks_lanes = issue.block.grid().options().has(Check::kInactiveLanes);
  Taint taint;
  for_lanes(issue.lanes, [&](int l) {
    if (carried != nullptr && has_lane((*carried)[0].lanes, from[l])) {
      taint.add(l, (*carried)[0].origins[from[l]]);
    } else if (checks_lanes && !has_lane(issue.lanes, from[l])) {
      taint.add(l, {.place = static_cast<std::uint64_t>(from[l]),
                    .index = issue.decoded.index,
                    .kind = Origin::kLane,
                    .calls = issue.warp.calls.innermost(l)});
    }
  });
  const int result = issue.decoded.result.index;
  if (result != sass::kZeroRegister) issue.block.races()->poison(issue.warp.id).add(issue, result, taint);
}

// As PTX's shfl: c holds the last lane of a segment, and from bit 8 the mask that tells segments apart.
// What a lane that is not running would give is undefined, so it gives garbage.
void shfl(const Issue& issue) {
  const Words values = blend(issue.lanes, issue.words(0), each([](int) { return kGarbage; }));
  const Words b = issue.words(1);
  const Words c = issue.words(2);
  const auto amount = [&](int l) { return static_cast<int>(b[l] & 31); };
  const auto segment = [&](int l) { return static_cast<int>(c[l] >> 8 & 31); };
  const auto limit = [&](int l) { return (l & segment(l)) | (static_cast<int>(c[l] & 31) & ~segment(l)); };
  const Lanes<int> wanted = issue.has(Mod::kBFLY)   ? each([&](int l) { return l ^ amount(l); })
                            : issue.has(Mod::kDOWN) ? each([&](int l) { return l + amount(l); })
                            : issue.has(Mod::kUP)
                                ? each([&](int l) { return l - amount(l); })
                                : each([&](int l) { return (l & segment(l)) | (amount(l) & ~segment(l)); });
  const int sign = issue.has(Mod::kUP) ? -1 : 1;
  const Mask in_range = lanes_where([&](int l) { return (wanted[l] - limit(l)) * sign <= 0; });
  const Lanes<int> from = each([&](int l) { return l ^ ((l ^ wanted[l]) & -int{has_lane(in_range, l)}); });
  issue.set(each([&](int l) { return values[from[l]]; }));
  issue.set_predicate(0, in_range);
  if (issue.block.races() != nullptr && (issue.lanes != kAllLanes || carried_taints(issue) != nullptr)) {
    taint_shuffled(issue, from);
  }
}

void vote(const Issue& issue) {
  const Mask ballot = issue.predicate(0, kAllLanes) & issue.lanes;
  const bool all = ballot == issue.lanes;
  const bool outcome = issue.has(Mod::kANY) ? ballot != 0 : issue.has(Mod::kEQ) ? all || ballot == 0 : all;
  issue.set(each([&](int) { return ballot; }));
  issue.set_predicate(0, outcome ? kAllLanes : 0);
}

void match(const Issue& issue) {
  const Pairs values = issue.has(Mod::kU64)
                           ? issue.pairs(0)
                           : issue.read(issue.source(0), 0, [](std::uint32_t word) { return std::uint64_t{word}; });
  const Words peers = each([&](int l) { return lanes_equal_to(values, values[l]) & issue.lanes; });
  if (issue.has(Mod::kANY)) return issue.set(peers);
  const bool all = peers[first_lane(issue.lanes)] == issue.lanes;
  issue.set(each([&](int) { return all ? issue.lanes : 0; }));
  issue.set_predicate(0, all ? kAllLanes : 0);
}

void float_redux(const Issue& issue) {
  const Lanes<float> values = floats(issue, 0);
  const bool magnitudes = issue.has(Mod::kMINABS) || issue.has(Mod::kMAXABS);
  const bool least = issue.has(Mod::kMIN) || issue.has(Mod::kMINABS);
  const auto value = [&](int l) { return magnitudes ? std::abs(values[l]) : values[l]; };
  float result = value(first_lane(issue.lanes));
  for_lanes(issue.lanes, [&](int l) { result = float_extreme(issue, result, value(l), least); });
  issue.set(each([&](int) { return canonical_bits(result); }));
}

void redux(const Issue& issue) {
  const Words values = issue.words(0);
  const std::uint32_t bias = issue.has(Mod::kS32) ? kSignBit : 0;
  const auto join = [&](std::uint32_t a, std::uint32_t b) {
    switch (issue.which({Mod::kSUM, Mod::kMIN, Mod::kMAX, Mod::kOR, Mod::kXOR})) {
      case Mod::kSUM:
        return a + b;
      case Mod::kMIN:
        return std::min(a ^ bias, b ^ bias) ^ bias;
      case Mod::kMAX:
        return std::max(a ^ bias, b ^ bias) ^ bias;
      case Mod::kOR:
        return a | b;
      case Mod::kXOR:
        return a ^ b;
      default:
        return a & b;
    }
  };
  std::uint32_t result = values[first_lane(issue.lanes)];
  for_lanes(issue.lanes & (issue.lanes - 1), [&](int l) { result = join(result, values[l]); });
  issue.set(each([&](int) { return result; }));
}

void credux(const Issue& issue) {
  if (issue.has(Mod::kF32)) return float_redux(issue);
  if (issue.has(Mod::kMINABS) || issue.has(Mod::kMAXABS)) {
    issue.fail(errors::kNotEmulated, "the emulator lacks CREDUX of integers' magnitudes; run this kernel on a GPU");
  }
  redux(issue);
}

// BAR number, threads. One register for both has the number in its low bits and the threads from bit 16.
void bar(const Issue& issue) {
  const bool is_packed = issue.source(0).is(Kind::kRegister) && issue.source(1) == issue.source(0);
  const Words numbers = issue.read(issue.source(0), 0, [](std::uint32_t word) { return word % sass::kMaxBarriers; });
  const Words threads = issue.words(1);
  const int declared = issue.block.program().kernel().barriers;
  for_each_value(issue.lanes, numbers, [&](Mask lanes, int lane) {
    const std::uint32_t number = numbers[lane];
    if (static_cast<int>(number) >= declared) {
      fault(errors::kIllegalInstruction, lane, "barrier {} needs the kernel to declare {} barriers, but it declares {}",
            number, number + 1, declared);
    }
    if (!issue.has(Mod::kARV)) issue.warp.flow.wait(lanes, Convergence::Wait::kBarrier, number);
    issue.block.barriers().arrive(issue.warp, {.barrier = number,
                                               .threads = threads[lane] >> (is_packed ? 16 : 0) & 0xFFF,
                                               .lanes = lanes,
                                               .reduction = issue.which({Mod::kPOPC, Mod::kAND, Mod::kOR}),
                                               .votes = issue.predicate(0, kAllLanes)});
  });
}

void b2r(const Issue& issue) {
  issue.set(each([&](int) { return issue.warp.barrier_result; }));
  issue.set_predicate(0, issue.warp.barrier_result != 0 ? kAllLanes : 0);
}

}  // namespace

std::span<const Meaning> collective_meanings() {
  using enum Opcode;
  static const Meaning meanings[] = {
      {kSHFL, kSHFL, vectorised<shfl>(), {Mod::kIDX, Mod::kUP, Mod::kDOWN, Mod::kBFLY}},
      {kVOTE, kVOTEU, vote, {Mod::kALL, Mod::kANY, Mod::kEQ}},
      {kMATCH, kMATCH, match, {Mod::kALL, Mod::kANY, Mod::kU64}},
      {kREDUX, kREDUX, redux, {Mod::kSUM, Mod::kMIN, Mod::kMAX, Mod::kAND, Mod::kOR, Mod::kXOR, Mod::kS32}},
      {kCREDUX, kCREDUX, credux, {Mod::kMIN, Mod::kMAX, Mod::kMINABS, Mod::kMAXABS, Mod::kS32, Mod::kF32, Mod::kNan}},
      {kBAR, kBAR, bar, {Mod::kSYNC, Mod::kARV, Mod::kRED, Mod::kPOPC, Mod::kAND, Mod::kOR, Mod::kDeferBlocking}},
      {kB2R, kB2R, b2r, {Mod::kRESULT}},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
