#include "sass/emulator/sieve.h"

namespace warpsmith::emulator {
namespace {

// A block that runs long without a barrier must not fill the host's memory.
constexpr std::size_t kMostTaken = 4096;

}  // namespace

// Nothing is defined before the first barrier, so it starts closed.
void Sieve::reset(std::span<ShadowPage> shadow) {
  shadow_ = shadow;
  words_.clear();
  taken_ = 0;
  barrier_ = 0;
  is_closed_ = true;
}

void Sieve::begin(Time barrier) {
  if (barrier == barrier_) return;
  barrier_ = barrier;
  is_closed_ = false;
  taken_ = 0;
}

std::span<const Sieve::Access> Sieve::close(Time barrier) {
  begin(barrier);
  is_closed_ = true;
  return std::span{list_}.first(taken_);
}

// While the sieve is open, all that the shadow has is from before the barrier.
[[gnu::noinline]] bool Sieve::learn(std::uint64_t word) {
  ShadowPage& page = shadow_[4 * word / ShadowPage::kBytes];
  if (words_[word].written != kUnknown || !page.has_writers()) return false;
  const std::uint32_t first = 4 * word % ShadowPage::kBytes;
  for (std::uint32_t cell = first >> page.shift(); cell << page.shift() < first + 4; ++cell) {
    if (!page.writer(cell).defines()) return false;
  }
  words_[word].written = 0;
  return true;
}

template <bool kWrites, std::uint32_t kWords>
bool Sieve::clear(const Access& access, SettledTimes settled) {
  const Time now = access.probe.visit.time;
  Word* const words = words_.data();
  for (Mask lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
    const std::size_t first = access.offsets[first_lane(lanes)] / 4;
    for (std::size_t index = first; index < first + kWords; ++index) {
      Word& word = words[index];
      if (!settled.has(word.written)) [[unlikely]] {
        if (!learn(index)) return false;
      }
      if (settled.has(word.read)) [[likely]] {
        (kWrites ? word.written : word.read) = now;
      } else if (kWrites) {
        return false;
      }
    }
  }
  return true;
}

// Inlined into a handler, the loops would lose their registers.
template <bool kWrites>
[[gnu::noinline]] bool Sieve::clear_words(const Access& access, SettledTimes settled) {
  const std::uint32_t size = access.probe.size;
  if (size <= 4) return clear<kWrites, 1>(access, settled);
  return size == 8 ? clear<kWrites, 2>(access, settled) : size == 16 && clear<kWrites, 4>(access, settled);
}

[[gnu::noinline]] void Sieve::make_room() {
  words_.resize(shadow_.size() * ShadowPage::kBytes / 4);
  if (taken_ == list_.size()) list_.emplace_back();
}

bool Sieve::take(const Probe& probe, const Pairs& addresses, Mask lanes, Mask follows, const SettledTimes& settled) {
  begin(settled.barrier);
  if (probe.visit.atomic || probe.visit.agent != 0 || taken_ == kMostTaken) return false;
  if (words_.empty() || taken_ == list_.size()) make_room();
  Access& access = list_[taken_];
  const std::uint64_t base = probe.address;
#pragma GCC unroll 4
  for (int l = 0; l < kWarpSize; ++l) access.offsets[l] = static_cast<std::uint32_t>(base + addresses[l]);
  access.probe = probe;
  access.probe.address = 0;
  access.lanes = lanes;
  access.follows = follows;
  const bool is_safe = probe.writes ? clear_words<true>(access, settled) : clear_words<false>(access, settled);
  taken_ += is_safe ? 1 : 0;
  return is_safe;
}

}  // namespace warpsmith::emulator
