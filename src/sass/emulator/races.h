// Finds the races of one cluster, in its shared memory and in global memory, and its reads of unwritten memory.
//
// Two accesses race if they overlap, one writes, they are not both atomic, and nothing orders them. A write of the
// value that another thread has just written is let be, since every order gives the same memory, unless each
// computed it from the old one. An asynchronous access
// is recorded when it begins, and is behind a thread only once that thread knows of a wait for it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "sass/emulator/grid.h"
#include "sass/emulator/local_shadow.h"
#include "sass/emulator/ordering.h"
#include "sass/emulator/poison.h"
#include "sass/emulator/shadow.h"
#include "sass/emulator/sieve.h"
#include "sass/emulator/stream.h"

namespace warpsmith::emulator {

class Races {
 public:
  // Each block has `shared_bytes`, which are a whole number of pages.
  Races(const Cluster& owner, int blocks, int block_warps, std::size_t shared_bytes);

  void reset(std::uint64_t cluster);

  Ordering& ordering() { return ordering_; }
  Poison& poison(int warp) { return poison_[warp]; }

  LocalShadow& locals(int warp) { return locals_[warp]; }

  // Reports the access if it races. It must be called before a write takes place. False if it may read undefined bytes.
  bool check(const Probe& probe);

  // A quick `check` of one aligned access for each lane, all to the same memory, in the usual case: what came before is
  // behind the whole warp, and what is read is defined. The probe is lane 0's, and may not poll or be detached.
  // Its address is added to each lane's. `follows` has lanes whose bytes come right after those of the lane before. It
  // stops at the first lane that is not so plain, and gives that lane and those after it, which `check` must see.
  Mask check_plain(const Probe& probe, const Pairs& addresses, Mask lanes, Mask follows = 0);

  // For a read of a word or less: why its value is undefined, if it is.
  std::optional<Origin> origin_of(const Probe& probe);

  // For a write of a word or less, once it has been checked: its value is undefined.
  void taint(const Probe& probe, const Origin& origin);

  // A bit for each byte of a read of shared memory that finds no defined value.
  Mask unwritten_bytes(const Probe& probe);

  // The same as `check`, of any number of bytes.
  void check_range(Probe probe);

  Agent add_agent(Stream stream);
  Agent agent_of(int warp, Stream stream);

  // The warp has waited for what the stream began up to this time.
  void finish(int warp, Stream stream, Time time);

  // An access to the shared memory of a block that may not be over when the block exits, knowing what `clock` says.
  std::optional<Visit> unfinished_in(int rank, const Clock& clock) const;

  // What would put an asynchronous access behind the thread that began it.
  const char* wait_for(const Visit& visit) const;

  void fence(int warp);
  void acquire(int warp, bool global);

  // A read cannot see a write that depends on what came after it, so it takes no fence to put it behind another
  // cluster: an atomic write of a flag will do, which the other has then loaded.
  void raise_flag() { grid_.flags().add(cluster_, ordering_.now(), grid_.barrier() != nullptr); }
  void load_flags() { flags_seen_ = grid_.flags().count(); }

  void acquire_fences(std::uint64_t count) { fences_seen_ = std::max(fences_seen_, count); }

  // The proxy fence for one tensor map.
  void acquire_map(int warp, std::uint64_t address);

 private:
  template <bool kShared, bool kWrites>
  class PlainAccess;

  Site site_of(const Visit& visit) const { return {&owner_, visit.thread, visit.index}; }
  Mask check_in_shadow(const Probe& probe, const Pairs& addresses, Mask lanes, Mask follows);
  void close_sieve();
  void note_detached(const Probe& probe);
  void require_proxy_fence(const Visit& writer, const Probe& probe) const;
  const char* remedy(const Visit& earlier, const Visit& current) const;
  bool was_map_acquired(std::uint64_t address, Time written) const;
  bool is_library_scratch(const Probe& probe) const;
  template <typename Action>
  auto with_page(const Probe& probe, const Action& action);
  bool check_in(ShadowPage& page, const Probe& probe, bool had_unwritten);
  bool is_unwritten(ShadowPage& page, const Probe& probe) const;
  bool may_be_padding(ShadowPage& page, const Probe& probe, std::uint32_t bits) const;
  std::optional<Origin> origin_in_shared(ShadowPage& page, const Probe& probe) const;
  void require_written(ShadowPage& page, const Probe& probe) const;
  bool loses_update(ShadowPage& page, std::uint32_t cell, const Probe& probe) const;
  void check_write(ShadowPage& page, std::uint32_t cell, const Probe& probe);
  void check_read(ShadowPage& page, std::uint32_t cell, const Probe& probe);
  int first_of_warpgroup(int warp) const { return warp - warp % block_warps_ % kWarpgroupWarps; }
  GlobalMemory::Page& global_page(std::uint64_t address);
  bool was_flagged(const Visit& read) const {
    return flags_seen_ != 0 && read.cluster != cluster_ && read.agent == 0 &&
           grid_.flags().cover(read.cluster, read.time, flags_seen_);
  }
  bool was_acquired(const Visit& foreign) const {
    return fences_seen_ != 0 && grid_.fences().cover(foreign.cluster, foreign.time, fences_seen_);
  }
  bool precedes(const Visit& earlier, const Visit& current) const;
  bool conflicts(const Visit& earlier, const Visit& current) const;
  std::string place_of(const Probe& probe) const;
  void report(const Probe& probe, const Visit& earlier, bool earlier_writes) const;
  void report_lost_update(const Probe& probe, const Visit& earlier) const;

  const Cluster& owner_;
  Grid& grid_;
  Ordering ordering_;
  int block_warps_;
  std::size_t shared_bytes_;
  std::uint32_t cluster_ = 0;
  std::uint64_t fences_seen_ = 0;  // Of the grid.
  std::uint64_t flags_seen_ = 0;
  std::vector<ShadowPage> shared_;
  Sieve sieve_;
  std::vector<Poison> poison_;
  std::vector<LocalShadow> locals_;
  std::unordered_map<std::uint64_t, Origin> shared_origins_;  // By word, where an undefined value was stored.
  std::map<std::uint64_t, Time> acquired_maps_;               // When each last was.
  std::array<GlobalMemory::Page*, 509> recent_pages_{};  // A prime number of them, since strides are powers of two.
  std::vector<Stream> streams_;                          // Of the agents that follow the warps.
  std::vector<std::array<Agent, kWarpStreams>> agents_;  // Of each warp; 0 until it is used.
  std::vector<std::vector<Visit>> detached_;             // For each block, the latest of each agent.
};

inline GlobalMemory::Page& Races::global_page(std::uint64_t address) {
  GlobalMemory::Page*& page = recent_pages_[address / ShadowPage::kBytes % recent_pages_.size()];
  if (page == nullptr || address - page->base >= ShadowPage::kBytes) page = &grid_.memory().page_of(address);
  return *page;
}

}  // namespace warpsmith::emulator
