// Atomics and reductions in memory. Lanes take their turns from the lowest up, and blocks in the order of the grid.
#include "sass/emulator/semantics/atomics.h"

#include <algorithm>
#include <cstring>

#include "sass/emulator/semantics/addressing.h"
#include "sass/emulator/semantics/numbers.h"

namespace warpsmith::emulator {
namespace {

bool is_float_atomic(const sass::Modifiers& kind) {
  return kind.which({Mod::kF32, Mod::kF32x2, Mod::kF32x4, Mod::kF64, Mod::kF16x2, Mod::kBF16x2}) != Mod::kNone;
}

std::uint64_t float_update(const sass::Modifiers& kind, std::uint64_t old, std::uint64_t operand) {
  if (kind.has(Mod::kF64)) {
    return std::bit_cast<std::uint64_t>(std::bit_cast<double>(old) + std::bit_cast<double>(operand));
  }
  if (!kind.has(Mod::kF16x2) && !kind.has(Mod::kBF16x2)) {
    const auto flush = [&](std::uint32_t bits) { return kind.has(Mod::kFTZ) ? flushed(bits) : bits; };
    const auto sum = [&](int shift) {
      const float value = std::bit_cast<float>(flush(old >> shift)) + std::bit_cast<float>(flush(operand >> shift));
      return std::uint64_t{flush(canonical_bits(value))} << shift;
    };
    return sum(0) | sum(32);
  }
  const HalfFormat format{kind.has(Mod::kBF16x2)};
  const auto half = [&](int shift) {
    const float a = format.widen(static_cast<std::uint32_t>(old >> shift));
    const float b = format.widen(static_cast<std::uint32_t>(operand >> shift));
    const bool adds = kind.has(Mod::kADD);
    return format.narrow(adds ? sum_for_narrowing(a, b) : (first_is_extreme(a, b, kind.has(Mod::kMIN)) ? a : b))
           << shift;
  };
  return half(0) | half(16);
}

}  // namespace

std::uint64_t updated(const sass::Modifiers& kind, std::uint64_t old, std::uint64_t operand,
                      std::uint64_t replacement) {
  if (is_float_atomic(kind)) return float_update(kind, old, operand);
  if (kind.has(Mod::kPOPC)) return old + 1;
  const std::uint64_t bias = kind.has(Mod::kS32) ? kSignBit : kind.has(Mod::kS64) ? std::uint64_t{1} << 63 : 0;
  switch (kind.which({Mod::kMIN, Mod::kMAX, Mod::kINC, Mod::kDEC, Mod::kAND, Mod::kOR, Mod::kXOR, Mod::kEXCH, Mod::kCAS,
                      Mod::kCAST})) {
    case Mod::kMIN:
      return std::min(old ^ bias, operand ^ bias) ^ bias;
    case Mod::kMAX:
      return std::max(old ^ bias, operand ^ bias) ^ bias;
    case Mod::kINC:
      return old >= operand ? 0 : old + 1;
    case Mod::kDEC:
      return old == 0 || old > operand ? operand : old - 1;
    case Mod::kAND:
      return old & operand;
    case Mod::kOR:
      return old | operand;
    case Mod::kXOR:
      return old ^ operand;
    case Mod::kEXCH:
      return operand;
    case Mod::kCAS:
    case Mod::kCAST:
      return old == operand ? replacement : old;
    default:
      return old + operand;
  }
}

namespace {

// Shared memory has no float atomics and few of 64 bits. A generic ATOM says so in its predicate, and ptxas follows it
// with a loop for those lanes. For another block's shared memory, it has a loop only for f32 and f64.
Mask lanes_served(const Issue& issue, const Pairs& addresses, std::uint32_t size) {
  if (issue.opcode() != Opcode::kATOM || !issue.wants_predicate(0)) return issue.lanes;

  const bool in_shared = !is_float_atomic(issue.decoded.instruction.modifiers) &&
                         (size == 4 || issue.has(Mod::kEXCH) || issue.has(Mod::kCAS));
  const bool in_other_blocks = !issue.has(Mod::kF32) && !issue.has(Mod::kF64);
  return issue.lanes &
         (lanes_in(Space::kGlobal, addresses) | (in_other_blocks ? lanes_in_other_blocks(issue, addresses) : 0) |
          (in_shared ? lanes_in(Space::kShared, addresses) : 0));
}

// Updates 32 or 64 bits, from a word of the operands on. The result is the old value; but that of CAST is whether it
// stored.
Pairs update(const Issue& issue, const Places& places, Mask lanes, int word, std::uint32_t size) {
  const auto source = [&](int n) {
    const Words low = issue.words(n, word);
    const Words high = size == 8 ? issue.words(n, word + 1) : kZeros;
    return each([&](int l) { return std::uint64_t{high[l]} << 32 | low[l]; });
  };
  const Pairs operand = source(1);
  const Pairs replacement = source(2);
  Pairs results{};
  for_lanes(lanes, [&](int l) {
    std::byte* place = places[l] + 4 * word;
    std::memcpy(&results[l], place, size);
    const std::uint64_t value = updated(issue.decoded.instruction.modifiers, results[l], operand[l], replacement[l]);
    std::memcpy(place, &value, size);
    if (issue.has(Mod::kCAST)) results[l] = results[l] == operand[l] ? 1 : 0;
  });
  return results;
}

void atomic(const Issue& issue) {
  const Space space = space_of(issue.opcode());
  const std::uint32_t size = access_size(issue);
  const Pairs addresses = addresses_of(issue, issue.source(0), space);
  const Mask lanes = lanes_served(issue, addresses, size);
  const Places places{issue, space, addresses, lanes, size, Use::kUpdate};
  places.watch();
  const Pairs results = update(issue, places, lanes, 0, std::min(size, 8U));
  if (size == 16) issue.set(update(issue, places, lanes, 2, 8), 2);
  issue.set_predicate(0, lanes);
  if (size >= 8) return issue.set(results);
  issue.set(each([&](int l) { return static_cast<std::uint32_t>(results[l]); }));
}

}  // namespace

std::span<const Meaning> atomic_meanings() {
  using enum Opcode;
  constexpr sass::Modifiers kAtomic =
      kMemoryHints | sass::Modifiers{Mod::kADD,    Mod::kMIN,   Mod::kMAX,   Mod::kINC,    Mod::kDEC,
                                     Mod::kAND,    Mod::kOR,    Mod::kXOR,   Mod::kEXCH,   Mod::kCAS,
                                     Mod::kCAST,   Mod::kSPIN,  Mod::kPOPC,  Mod::kBits32, Mod::kBits64,
                                     Mod::kS32,    Mod::kS64,   Mod::kF32,   Mod::kF64,    Mod::kF16x2,
                                     Mod::kBF16x2, Mod::kF32x2, Mod::kF32x4, Mod::kFTZ,    Mod::kRN};
  static const Meaning meanings[] = {
      {kATOM, kATOMG, atomic, kAtomic},
      {kATOMS, kATOMS, atomic, kAtomic},
      {kRED, kREDG, atomic, kAtomic},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
