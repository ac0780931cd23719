// A sweep whose loads and stores all have one byte, or all two, computed in lanes of that size.
//
// A lane holds the low bits of a step's i32, which is all that a store needs, and a bool is 0 or 1. An operation that
// needs the upper bits too is possible only where they are known to be an extension of the lane.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>

#include "cpu/jit/builder.h"
#include "cpu/schedule.h"

namespace warpsmith::cpu::jit {

class NarrowSweep {
 public:
  // Nothing if some step needs wider lanes.
  static std::optional<NarrowSweep> of(const Schedule& schedule, const Sweep& sweep);

  int size() const { return size_; }
  Lanes shape() const { return Lanes::repeat(kNoValue, size_, false); }

  Lanes constant(Builder& b, std::uint64_t bits) const;
  Lanes load(Builder& b, DType stored, Place first) const;
  Lanes map(Builder& b, const BlockStep& step, std::span<const Lanes, 3> operands) const;

  // For a step that reduces by max or min, or adds up bytes. `finished` makes one vector of i32 of an accumulator.
  Lanes identity(Builder& b, const BlockStep& step) const;
  Lanes padded_past_the_row(Builder& b, const BlockStep& step, const Lanes& x) const;
  Lanes combined(Builder& b, const BlockStep& step, const Lanes& total, const Lanes& x) const;
  Lanes finished(Builder& b, const BlockStep& step, const Lanes& accumulator) const;

 private:
  // Whether the i32 is the lane extended by its sign, and whether it is the lane extended with zeros.
  struct Extension {
    bool by_sign = false;
    bool by_zeros = false;

    Extension operator&(Extension other) const { return {by_sign && other.by_sign, by_zeros && other.by_zeros}; }
    std::optional<Extension> if_known() const { return by_sign || by_zeros ? std::optional{*this} : std::nullopt; }
  };

  NarrowSweep(const Schedule& schedule, int size) : schedule_{&schedule}, size_{size} {}

  int width() const { return 8 * size_; }
  std::optional<std::uint32_t> literal(int id) const;
  Extension extension_of(int id) const;
  Extension shared_extension(const BlockStep& step) const;
  std::optional<Extension> extension_of_result(const BlockStep& step) const;
  std::optional<std::uint32_t> multiplier_of_bytes(const BlockStep& step) const;

  Lanes apply(Builder& b, Opcode opcode, const Lanes& x, const Lanes& y) const;
  Lanes negated(Builder& b, const Lanes& x) const;
  Lanes chosen(Builder& b, const Lanes& condition, const Lanes& yes, const Lanes& no) const;
  Lanes product(Builder& b, const Lanes& x, const Lanes& y) const;
  Lanes high_product(Builder& b, const BlockStep& step, const Lanes& x) const;
  Lanes shifted(Builder& b, const BlockStep& step, const Lanes& x) const;
  Lanes compared(Builder& b, const BlockStep& step, const Lanes& x, const Lanes& y) const;

  const Schedule* schedule_;
  int size_;
  std::map<int, Extension> extensions_;  // Of the sweep's own steps, and of masks.
  std::set<int> masks_;  // The bools that come from outside, one for a whole row, as all zeros or all ones.
};

}  // namespace warpsmith::cpu::jit
