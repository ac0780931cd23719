// The memory that one instruction touches: each lane's address, proved in bounds and aligned before any is used.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "sass/emulator/semantics/meaning.h"

namespace warpsmith::emulator {

enum class Space : std::uint8_t { kGlobal, kShared, kLocal, kGeneric };
enum class Use : std::uint8_t { kRead, kWrite, kUpdate };

// The most that a lane moves.
using Quad = std::array<std::uint32_t, 4>;

Space space_of(Opcode opcode);

// The bytes that a load, a store or an atomic moves for each lane.
std::uint32_t access_size(const sass::Modifiers& type);
inline std::uint32_t access_size(const Issue& issue) { return issue.decoded.access_bytes; }

Pairs addresses_of(const Issue& issue, const Operand& address, Space space);

// The lanes whose generic address lies in a space. The shared space is that of the whole cluster.
Mask lanes_in(Space space, const Pairs& addresses);
Mask lanes_in_other_blocks(const Issue& issue, const Pairs& addresses);

// The lanes of a compare-and-swap that mean to change only one half of their word.
struct Halves {
  Mask lower = 0;
  Mask upper = 0;
};

class Places {
 public:
  // Only `lanes` take part, which may be none.
  Places(const Issue& issue, Space space, const Pairs& addresses, Mask lanes, std::uint32_t size, Use use);

  // A lane that takes no part has the place of one that does, so all may be read.
  std::byte* operator[](int lane) const { return reinterpret_cast<std::byte*>(host_[lane]); }

  // The lanes whose accesses the race detector must see: none with the checks off, or in memory that is read-only.
  Mask watched() const { return watched_; }
  Probe probe(int lane) const;

  // Shows the race detector the accesses of an instruction that reads. Gives the lanes that read unwritten memory.
  Mask watch() const;

  // The same, for an atomic.
  void watch_update(const Halves& halves) const;

  // Why the words that some of those lanes read are undefined, where they are.
  Taints taints_of(Mask lanes) const;

  // All 32 lanes take part, and each one's bytes follow those of the lane before.
  bool is_contiguous() const { return lanes_ == kAllLanes && follows_ == kAllLanes << 1; }

  // Writes each lane's bytes, in sight of the race detector. An asynchronous write names its agent.
  void store(const Lanes<Quad>& data, const Taints* taints, Agent agent = 0) const;
  void store(const Words& data, const Taints* taints) const;  // Of a word or less.
  void store_word(int word, const Words& data) const;

 private:
  void locate_global(Mask lanes);
  void locate_shared(Mask lanes);
  void locate_remote(Mask lanes, const Pairs& addresses);
  void locate_local(Mask lanes);
  void count(Profiler& profiler, Mask global) const;
  std::string action() const;
  void aim(Probe& probe, int lane) const;
  Probe probe_of_word(int lane, int word) const;
  Mask check_plain(Probe& probe, Mask lanes) const;
  Mask watch_each(Probe access, Mask lanes) const;
  void watch_bits(Mask lanes) const;
  std::optional<Origin> origin_of(int lane, int word) const;
  bool is_source_of(const Origin& origin, int lane, int word) const;
  Mask undefined_locals() const;
  void define_locals() const;
  template <typename Data>
  void store_lanes(const Lanes<Data>& data, const Taints* taints, Agent agent) const;
  template <typename Data>
  void store_each(const Lanes<Data>& data, Probe access, Mask watched) const;
  void pass_on(const Taints& taints) const;
  int words() const { return static_cast<int>(size_ + 3) / 4; }

  const Issue& issue_;
  Mask lanes_;
  std::uint32_t size_;
  Use use_;
  bool atomic_;
  Mask shared_ = 0;
  Mask remote_ = 0;
  Mask watched_ = 0;
  Mask local_ = 0;
  Mask follows_ = 0;  // The lanes whose bytes come right after those of the lane before.
  Pairs host_;
  Words depths_{};  // Of the first word of each local lane, as LocalShadow counts.
};

// The taints of the data that the instruction stores or shuffles, or null.
inline const Taints* carried_taints(const Issue& issue) {
  Races* races = issue.block.races();
  return races != nullptr ? races->poison(issue.warp.id).carried() : nullptr;
}

inline constexpr sass::Modifiers kAccessSizes{Mod::kU8,     Mod::kS8,     Mod::kU16,    Mod::kS16,
                                              Mod::kBits32, Mod::kBits64, Mod::kBits128};

// Caching and scope, which change no result here.
inline constexpr sass::Modifiers kMemoryHints{Mod::kE,        Mod::kEF,     Mod::kEL,      Mod::kLU,      Mod::kEU,
                                              Mod::kNA,       Mod::kLTC64B, Mod::kLTC128B, Mod::kLTC256B, Mod::kBYPASS,
                                              Mod::kCONSTANT, Mod::kSTRONG, Mod::kMMIO,    Mod::kCTA,     Mod::kSM,
                                              Mod::kGPU,      Mod::kSYS,    Mod::kU};

}  // namespace warpsmith::emulator
