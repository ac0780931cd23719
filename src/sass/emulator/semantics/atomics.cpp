// Atomics and reductions in memory. Lanes take their turns from the lowest up, and blocks in the order of the grid.
#include "sass/emulator/semantics/atomics.h"

#include <algorithm>
#include <cstring>

#include "sass/emulator/semantics/addressing.h"
#include "sass/emulator/semantics/numbers.h"

namespace warpsmith::emulator {
namespace {

using sass::Modifiers;

constexpr Modifiers kFloatTypes{Mod::kF32,   Mod::kF32x2, Mod::kF32x4,  Mod::kF64,    Mod::kF16x2,
                                Mod::kF16x4, Mod::kF16x8, Mod::kBF16x2, Mod::kBF16x4, Mod::kBF16x8};

bool is_bf16(const Modifiers& how) { return how.which({Mod::kBF16x2, Mod::kBF16x4, Mod::kBF16x8}) != Mod::kNone; }
bool is_f32(const Modifiers& how) { return how.which({Mod::kF32, Mod::kF32x2, Mod::kF32x4}) != Mod::kNone; }

bool is_half(const Modifiers& how) {
  return is_bf16(how) || how.which({Mod::kF16x2, Mod::kF16x4, Mod::kF16x8}) != Mod::kNone;
}

bool is_float_atomic(const Modifiers& how) { return is_half(how) || is_f32(how) || how.has(Mod::kF64); }

std::uint64_t f32_sums(const Modifiers& how, std::uint64_t old, std::uint64_t operand) {
  const auto flush = [&](std::uint32_t bits) { return how.has(Mod::kFTZ) ? flushed(bits) : bits; };
  const auto sum = [&](int shift) {
    const float value = std::bit_cast<float>(flush(old >> shift)) + std::bit_cast<float>(flush(operand >> shift));
    return std::uint64_t{flush(canonical_bits(value))} << shift;
  };
  return sum(0) | sum(32);
}

std::uint64_t updated_halves(const Modifiers& how, std::uint64_t old, std::uint64_t operand) {
  const HalfFormat format{is_bf16(how)};
  const bool adds = how.which({Mod::kMIN, Mod::kMAX}) == Mod::kNone;
  std::uint64_t result = 0;
  for (int shift = 0; shift < 64; shift += 16) {
    const float a = format.widen(static_cast<std::uint32_t>(old >> shift));
    const float b = format.widen(static_cast<std::uint32_t>(operand >> shift));
    const double value = adds ? sum_for_narrowing(a, b) : first_is_extreme(a, b, how.has(Mod::kMIN)) ? a : b;
    result |= std::uint64_t{format.narrow(value)} << shift;
  }
  return result;
}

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

// A lane's value, in two parts of 64 bits. Those beyond its size are zeros.
using Parts = std::array<std::uint64_t, 2>;

Lanes<Parts> parts_of(const Issue& issue, int n, std::uint32_t size) {
  Lanes<Parts> parts{};
  for (int word = 0; 4 * word < static_cast<int>(size); ++word) {
    const Words words = issue.words(n, word);
    for (int l = 0; l < kWarpSize; ++l) parts[l][word / 2] |= std::uint64_t{words[l]} << word % 2 * 32;
  }
  return parts;
}

// The result is the old value; but that of CAST is whether it stored.
[[gnu::noinline]] Lanes<Parts> update(const Issue& issue, const Places& places, Mask lanes, std::uint32_t size) {
  const Modifiers& how = issue.decoded.instruction.modifiers;
  const Lanes<Parts> operand = parts_of(issue, 1, size);
  const Lanes<Parts> replacement = parts_of(issue, 2, size);
  Lanes<Parts> results{};
  for_lanes(lanes, [&](int l) {
    Parts& old = results[l];
    std::memcpy(old.data(), places[l], size);
    Parts fresh = old;
    if (!how.has(Mod::kCAS) && !how.has(Mod::kCAST)) {
      for (std::uint32_t i = 0; 8 * i < size; ++i) fresh[i] = updated(how, old[i], operand[l][i]);
    } else if (old == operand[l]) {
      fresh = replacement[l];
    }
    std::memcpy(places[l], fresh.data(), size);
    if (how.has(Mod::kCAST)) old = {old == operand[l] ? 1U : 0U};
  });
  return results;
}

// The selector of the PRMT that made a compare-and-swap's new value, if one did just before and it is still there.
const Operand* selector_of_replacement(const Issue& issue) {
  constexpr std::uint32_t kReach = 8;
  const auto writes = [](const SlotSet& slots, const Operand& operand) {
    return operand.is(Kind::kRegister) && operand.index != sass::kZeroRegister &&
           slots[kFirstGeneralSlot + operand.index];
  };
  SlotSet written;
  for (std::uint32_t back = 1; back <= std::min(kReach, issue.decoded.index); ++back) {
    const DecodedWord& earlier = issue.block.program().code()[issue.decoded.index - back];
    written |= earlier.written;
    if (!writes(written, issue.source(2))) continue;
    if (earlier.instruction.opcode != Opcode::kPRMT || !earlier.is_runnable) return nullptr;
    const Operand& selector = earlier.instruction.source(1);
    return writes(written, selector) ? nullptr : &selector;
  }
  return nullptr;
}

// No atomic has 16 bits. ptxas swaps the whole word, with one half put back as it was, and tries again if that half has
// changed. So the other half is free for any use.
Halves halves_swapped(const Issue& issue) {
  const Operand* selector = issue.has(Mod::kCAS) || issue.has(Mod::kCAST) ? selector_of_replacement(issue) : nullptr;
  if (selector == nullptr) return {};
  const Words bytes = issue.words(*selector);
  const Words expected = issue.words(1);
  const Words replacement = issue.words(2);
  const auto keeps = [&](int l, std::uint32_t half) { return ((expected[l] ^ replacement[l]) & half) == 0; };
  return {lanes_where([&](int l) { return bytes[l] == 0x3254 && keeps(l, 0xFFFF'0000); }),
          lanes_where([&](int l) { return (bytes[l] == 0x5410 || bytes[l] == 0x7610) && keeps(l, 0xFFFF); })};
}

// Nearly all atomics add single words, and for those it pays to ask about the modifiers only once.
bool adds_words(const Issue& issue, std::uint32_t size) {
  const Mod other = issue.which(
      {Mod::kMIN, Mod::kMAX, Mod::kINC, Mod::kDEC, Mod::kAND, Mod::kOR, Mod::kXOR, Mod::kEXCH, Mod::kCAS, Mod::kCAST});
  return size == 4 && (other == Mod::kNone || issue.has(Mod::kPOPC)) && !is_half(issue.decoded.instruction.modifiers);
}

void add_words(const Issue& issue, const Places& places, Mask lanes) {
  const Modifiers& how = issue.decoded.instruction.modifiers;
  const bool is_float = is_f32(how);
  const Words terms = how.has(Mod::kPOPC) ? each([](int) { return 1U; }) : issue.words(1);
  Words old{};
  for_lanes(lanes, [&](int l) {
    std::memcpy(&old[l], places[l], sizeof old[l]);
    const auto sum = is_float ? static_cast<std::uint32_t>(f32_sums(how, old[l], terms[l])) : old[l] + terms[l];
    std::memcpy(places[l], &sum, sizeof sum);
  });
  issue.set_predicate(0, lanes);
  issue.set(old);
}

}  // namespace

void atomic(const Issue& issue) {
  const Space space = space_of(issue.opcode());
  const std::uint32_t size = access_size(issue);
  const Pairs addresses = addresses_of(issue, issue.source(0), space);
  const Mask lanes = lanes_served(issue, addresses, size);
  const Places places{issue, space, addresses, lanes, size, Use::kUpdate};
  places.watch_update(size == 4 && places.watched() != 0 ? halves_swapped(issue) : Halves{});
  if (adds_words(issue, size)) return add_words(issue, places, lanes);
  const Lanes<Parts> results = update(issue, places, lanes, size);
  const bool says_stored = issue.opcode() == Opcode::kATOMS;  // Blackwell's CAST has only a predicate result.
  issue.set_predicate(0, says_stored ? lanes_where([&](int l) { return results[l][0] != 0; }) : lanes);
  for (int word = 0; 4 * word < static_cast<int>(size); ++word) {
    issue.set(each([&](int l) { return static_cast<std::uint32_t>(results[l][word / 2] >> word % 2 * 32); }), word);
  }
}

std::uint64_t updated(const Modifiers& how, std::uint64_t old, std::uint64_t operand) {
  if (how.has(Mod::kF64)) {
    return std::bit_cast<std::uint64_t>(std::bit_cast<double>(old) + std::bit_cast<double>(operand));
  }
  if (is_f32(how)) return f32_sums(how, old, operand);
  if (is_half(how)) return updated_halves(how, old, operand);
  if (how.has(Mod::kPOPC)) return old + 1;
  const std::uint64_t bias = how.has(Mod::kS32) ? kSignBit : how.has(Mod::kS64) ? std::uint64_t{1} << 63 : 0;
  switch (how.which({Mod::kMIN, Mod::kMAX, Mod::kINC, Mod::kDEC, Mod::kAND, Mod::kOR, Mod::kXOR, Mod::kEXCH})) {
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
    default:
      return old + operand;
  }
}

std::span<const Meaning> atomic_meanings() {
  using enum Opcode;
  constexpr Modifiers kOperations{Mod::kADD, Mod::kMIN,  Mod::kMAX, Mod::kINC,  Mod::kDEC,  Mod::kAND, Mod::kOR,
                                  Mod::kXOR, Mod::kEXCH, Mod::kCAS, Mod::kCAST, Mod::kSPIN, Mod::kPOPC};
  constexpr Modifiers kTypes{Mod::kBits32, Mod::kBits64, Mod::kBits128, Mod::kS32, Mod::kS64, Mod::kFTZ, Mod::kRN};
  constexpr Modifiers kAtomic = kMemoryHints | kOperations | kTypes | kFloatTypes;
  static const Meaning meanings[] = {
      {kATOM, kATOMG, vectorised<atomic>(), kAtomic},
      {kATOMS, kATOMS, vectorised<atomic>(), kAtomic},
      {kRED, kREDG, vectorised<atomic>(), kAtomic},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
