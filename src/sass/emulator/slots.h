// The four register files are numbered as one: predicates, uniform predicates, uniform and then general registers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "sass/isa/footprint.h"
#include "sass/isa/target.h"

namespace warpsmith::emulator {

inline constexpr int kFirstGeneralSlot = 16 + sass::kMaxUniformRegisters;
inline constexpr std::size_t kSlots = kFirstGeneralSlot + 256;

// The checks test such sets at every instruction, and the loops of std::bitset go through memory.
class SlotSet {
 public:
  bool operator[](int slot) const { return (words_[slot / 64] >> slot % 64 & 1) != 0; }
  void set(int slot, bool value = true) {
    words_[slot / 64] = (words_[slot / 64] & ~(std::uint64_t{1} << slot % 64)) | std::uint64_t{value} << slot % 64;
  }
  void reset() { words_ = {}; }

  bool meets(const SlotSet& other) const {
    std::uint64_t common = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kWords; ++i) common |= words_[i] & other.words_[i];
    return common != 0;
  }
  bool any() const { return meets(*this); }
  bool none() const { return !any(); }

  SlotSet operator&(const SlotSet& other) const {
    return made([&](std::size_t i) { return words_[i] & other.words_[i]; });
  }
  SlotSet operator|(const SlotSet& other) const {
    return made([&](std::size_t i) { return words_[i] | other.words_[i]; });
  }
  SlotSet operator~() const {
    return made([&](std::size_t i) { return ~words_[i]; });
  }
  void operator&=(const SlotSet& other) { *this = *this & other; }
  void operator|=(const SlotSet& other) { *this = *this | other; }

 private:
  static constexpr std::size_t kWords = (kSlots + 63) / 64;

  template <typename Word>
  static SlotSet made(const Word& word) {
    SlotSet result;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kWords; ++i) result.words_[i] = word(i);
    return result;
  }

  std::array<std::uint64_t, kWords> words_{};
};

constexpr int first_slot(const sass::Access& access) {
  constexpr std::array kBases{kFirstGeneralSlot, 16, 0, 8};  // In the order of RegisterFile.
  return kBases[static_cast<int>(access.file)] + access.first;
}

inline void add_slots(SlotSet& slots, const sass::Access& access) {
  for (int i = 0; i < access.count; ++i) slots.set(first_slot(access) + i);
}

}  // namespace warpsmith::emulator
