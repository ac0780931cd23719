// Spares the race detector most accesses to shared memory, where its exact shadow is too large for the caches.
//
// Between two barriers of a whole block, most words are only read, or belong to one warp. Two times for each word prove
// that. While they do, accesses are only listed, and the next barrier makes the list needless. The first access that
// they cannot clear closes the sieve until that barrier, and the list is then played into the shadow. So the shadow is
// exact whenever it is asked, and the sieve changes no report.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sass/emulator/ordering.h"
#include "sass/emulator/shadow.h"

namespace warpsmith::emulator {

class Sieve {
 public:
  // As `Races::check_plain` takes it.
  struct Access {
    Words offsets;  // In the shared memory.
    Probe probe;
    Mask lanes = 0;
    Mask follows = 0;
  };

  // `shadow` says which words are defined. If it is empty, the sieve never opens.
  void reset(std::span<ShadowPage> shadow);

  // Takes a plain access of the warp that ticked last, if it is open and can prove that the access is safe and defined.
  bool take(const Probe& probe, const Pairs& addresses, Mask lanes, Mask follows, const SettledTimes& settled);

  bool is_open(Time barrier) const { return !shadow_.empty() && (barrier != barrier_ || !is_closed_); }

  // Gives what it has taken since that barrier, in order.
  std::span<const Access> close(Time barrier);

  // The word at this address may no longer be defined.
  void forget(std::uint64_t address) {
    if (address / 4 < words_.size()) words_[address / 4] = {};
  }

 private:
  static constexpr Time kUnknown = ~Time{0};

  struct Word {
    Time written = kUnknown;  // Until the word is known to be defined.
    Time read = 0;            // The first that is not behind a later reader.
  };

  void begin(Time barrier);
  bool learn(std::uint64_t word);
  void make_room();
  template <bool kWrites>
  bool clear_words(const Access& access, SettledTimes settled);
  template <bool kWrites, std::uint32_t kWords>
  bool clear(const Access& access, SettledTimes settled);

  std::span<ShadowPage> shadow_;
  std::vector<Word> words_;   // Empty until it first opens.
  std::vector<Access> list_;  // It only grows, so that an entry is filled in place.
  std::size_t taken_ = 0;
  Time barrier_ = 0;
  bool is_closed_ = false;
};

}  // namespace warpsmith::emulator
