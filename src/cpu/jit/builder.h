// Writes a routine a whole stride at a time. Each operation is repeated for every vector of the stride before the next
// begins, so that the processor always has independent instructions to overlap.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "cpu/jit/routine.h"

namespace warpsmith::cpu::jit {

// The vectors that hold one value for each column of a stride: as many as a value has bytes.
struct Lanes {
  std::array<int, 2 * kVectorsPerStride> parts{};
  int count = 0;
  bool wide = false;
  bool fits_bf16 = false;                // They are f32 that rounding to bf16 would not change.
  std::optional<std::uint64_t> literal;  // The bits of every lane, if they are known.

  static Lanes repeat(int value, int count, bool wide);
  static Lanes alternate(const Lanes& even, const Lanes& odd, bool wide);
  Lanes every_other(int first) const;
  Lanes part(int index) const { return repeat(parts[index], 1, wide); }
};

class Builder {
 public:
  explicit Builder(Routine& routine) : routine_(routine) {}

  Vectors vectors() const { return routine_.vectors; }
  void enter(Section section) { section_ = section; }

  // These have as many parts as `like`, and lanes as wide.
  Lanes constant(std::uint64_t bits, const Lanes& like);
  Lanes constant(const VectorBits& words, const Lanes& like);
  // Every part is the one vector at `place`.
  Lanes resident(Place place, const Lanes& like);
  // `count` parts that are `pitch` bytes apart.
  Lanes in_memory(Place first, int count, int pitch);

  Lanes apply(Opcode opcode, const Lanes& a, const Lanes& b = {}, const Lanes& c = {});
  Lanes apply(Opcode opcode, const Lanes& a, int immediate);
  // On lanes of one or two bytes.
  Lanes apply_narrow(Opcode opcode, int size, const Lanes& a, const Lanes& b);
  Lanes compare(Predicate predicate, const Lanes& a, const Lanes& b);
  // To wide lanes, by an opcode that reads a low half.
  Lanes split(Opcode opcode, const Lanes& x);
  // The lanes that this opcode split to make x, if it did.
  std::optional<Lanes> before_split(Opcode opcode, const Lanes& x) const;
  // To half as many parts, by an opcode that takes two.
  Lanes merge(Opcode opcode, const Lanes& x);

  // `value` is one part, which has just been made and has no other use.
  void assign(const Lanes& resident, const Lanes& value);
  // `opcode` is kStore, kStream or kStreamBlock.
  void store(Opcode opcode, const Lanes& x, Place first);
  void prefetch(Place place);
  // `usual`, or what `map` makes of the operands if any bit of `rare` is set.
  Lanes unless_rare(const Lanes& usual, const Lanes& rare, Map map, std::span<const Lanes> operands);

 private:
  int add(Instruction instruction);
  Lanes for_each_part(Instruction instruction, const Lanes& a, const Lanes& b, const Lanes& c);

  Routine& routine_;
  Section section_ = Section::kBody;
  std::vector<int> constant_values_;
};

// The shape of a stride of values of 4 or 8 bytes.
inline Lanes lanes_of_size(int size) { return Lanes::repeat(kNoValue, size, size == 8); }

inline constexpr std::uint64_t kAllOnes = ~std::uint64_t{0};

// An operation whose second operand is a constant.
Lanes with_bits(Builder& b, Opcode opcode, const Lanes& x, std::uint64_t bits);
// A constant f32, or f64 if `like` is wide.
Lanes real(Builder& b, double value, const Lanes& like);
// Of wide lanes. That of a literal takes no instruction.
Lanes high_words(Builder& b, const Lanes& x);

}  // namespace warpsmith::cpu::jit
