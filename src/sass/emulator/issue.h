// One instruction as one warp issues it: what the function that gives its meaning sees.
//
// Every operand reads as 32 lanes, whatever its kind, and a uniform result is taken from the first lane that runs. So
// the uniform datapath needs no meanings of its own. Sources are numbered as nvdisasm prints them, after the results.
#pragma once

#include <bit>
#include <cstdint>
#include <utility>

#include "sass/emulator/block.h"
#include "sass/emulator/cluster.h"
#include "sass/emulator/fault.h"
#include "sass/emulator/lanes.h"

namespace warpsmith::emulator {

using sass::Mod;
using sass::Opcode;
using sass::Operand;
using Kind = sass::OperandKind;

constexpr bool is_predicate(const Operand& operand) {
  return operand.is(Kind::kPredicate) || operand.is(Kind::kUniformPredicate);
}

class Issue {
 public:
  Block& block;
  Warp& warp;
  const DecodedWord& decoded;
  Mask lanes;  // Those that are running and pass the guard. Never none, when a handler is called.

  const sass::Target& target() const { return block.program().target(); }
  Opcode opcode() const { return decoded.instruction.opcode; }
  bool has(Mod modifier) const { return decoded.instruction.has(modifier); }
  Mod which(std::initializer_list<Mod> choices) const { return decoded.instruction.modifiers.which(choices); }
  int source_count() const { return decoded.instruction.operand_count - decoded.instruction.result_count; }
  int thread(int lane) const { return warp.index * kWarpSize + lane; }

  // Past the last source, this is an operand of no kind, which reads as zero.
  const Operand& source(int n) const {
    static constexpr Operand kAbsent;
    return n < source_count() ? decoded.instruction.source(n) : kAbsent;
  }

  // The bits of the `word`th register of an operand, as `convert` changes them. Negation is the caller's business.
  template <typename Convert>
  auto read(const Operand& operand, int word, const Convert& convert) const {
    // One loop serves every kind. A plain copy would be made 16 bytes at a time, and stall the wider loads that follow.
    const bool in_lanes = operand.is(Kind::kRegister) && operand.index != sass::kZeroRegister;
    const Words& row = in_lanes ? warp.registers[operand.index + word] : kZeros;
    const std::uint32_t common = in_lanes ? 0 : scalar(operand, word);
    return each([&](int lane) { return convert(row[lane] | common); });
  }
  Words words(const Operand& operand, int word = 0) const {
    return read(operand, word, [](std::uint32_t bits) { return bits; });
  }
  Words words(int n, int word = 0) const { return words(source(n), word); }

  Pairs pairs(const Operand& operand) const {
    const Words low = words(operand, 0);
    const Words high = words(operand, 1);
    return each([&](int lane) { return std::uint64_t{high[lane]} << 32 | low[lane]; });
  }
  Pairs pairs(int n) const { return pairs(source(n)); }

  // The `n`th of the sources that are predicates, or `absent` if there are not so many.
  Mask predicate(int n, Mask absent) const {
    for (const Operand& operand : decoded.instruction.sources()) {
      if (is_predicate(operand) && n-- == 0) return warp.predicate(operand);
    }
    return absent;
  }

  // Writes the register result, from its `word`th register on. Read every source first, since they may overlap.
  template <typename T>
  void set(const Lanes<T>& values, int word = 0) const {
    if constexpr (sizeof(T) == 8) {
      write(word, [&](int lane) { return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(values[lane])); });
      write(word + 1,
            [&](int lane) { return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(values[lane]) >> 32); });
    } else {
      write(word, [&](int lane) { return std::bit_cast<std::uint32_t>(values[lane]); });
    }
  }

  // Whether the `n`th predicate result is there, and is not discarded.
  bool wants_predicate(int n) const { return decoded.predicate_results[n].index != sass::kTruePredicate; }

  void set_predicate(int n, Mask value) const { set_predicate(decoded.predicate_results[n], value); }
  void set_predicate(const Operand& result, Mask value) const {
    if (result.index == sass::kTruePredicate) return;
    if (result.is(Kind::kPredicate)) {
      warp.predicates[result.index] = (warp.predicates[result.index] & ~lanes) | (value & lanes);
    } else {
      warp.uniform_predicates[result.index] = has_lane(value, first_lane(lanes)) ? kAllLanes : 0;
    }
  }

  // The host address of some bytes of a constant bank. Faults if they are misaligned, not there or not known.
  const std::byte* constant(int bank, std::uint32_t offset, std::uint32_t size, int lane) const;

  FaultLog& faults() const { return block.grid().faults(); }
  Site site(int lane) const { return {&block.cluster(), warp.id * kWarpSize + lane, decoded.index}; }

  // A fault of the whole instruction, laid to its first lane.
  template <typename... Values>
  [[noreturn]] void fail(const ErrorCode& code, fmt::format_string<Values...> pattern, Values&&... values) const {
    fault(code, first_lane(lanes), pattern, std::forward<Values>(values)...);
  }

  std::uint32_t uniform(int index) const { return index == sass::kZeroUniform ? 0 : warp.uniforms[index]; }

 private:
  // An operand that is the same in every lane. An immediate is sign-extended.
  std::uint32_t scalar(const Operand& operand, int word) const {
    switch (operand.kind) {
      case Kind::kImmediate:
        return word == 0 ? operand.value : static_cast<std::uint32_t>(operand.offset() >> 31);
      case Kind::kUniform:
        return operand.index == sass::kZeroUniform ? 0 : warp.uniforms[operand.index + word];
      case Kind::kConstant:
        return constant_word(operand, word);
      default:
        return 0;
    }
  }

  std::uint32_t constant_word(const Operand& operand, int word) const;

  template <typename Value>
  void write(int word, const Value& value) const {
    const Operand& result = decoded.result;
    if (result.is(Kind::kUniform)) {
      if (result.index != sass::kZeroUniform) warp.uniforms[result.index + word] = value(first_lane(lanes));
      return;
    }
    if (result.index == sass::kZeroRegister) return;
    Words& row = warp.registers[result.index + word];
    const Mask written = lanes;
    const Words fresh = each(value);
    if (written == kAllLanes) {
#pragma GCC unroll 4
      for (int lane = 0; lane < kWarpSize; ++lane) row[lane] = fresh[lane];
      return;
    }
#pragma GCC unroll 4
    for (int lane = 0; lane < kWarpSize; ++lane) {
      row[lane] ^= (row[lane] ^ fresh[lane]) & -static_cast<std::uint32_t>(has_lane(written, lane));
    }
  }
};

}  // namespace warpsmith::emulator
