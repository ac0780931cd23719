#include "sass/emulator/races.h"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>

#include "sass/emulator/cluster.h"
#include "sass/emulator/debug_builds.h"
#include "sass/emulator/fault.h"
#include "sass/emulator/tensor_map.h"
#include "sass/emulator/updates.h"

namespace warpsmith::emulator {
namespace {

// Whether the instruction puts what it reads in registers, where its use can be followed.
bool is_plain_load(sass::Opcode opcode) {
  using enum sass::Opcode;
  return opcode == kLDS || opcode == kLD || opcode == kLDG || opcode == kLDSM || opcode == kLDGSTS;
}

// Such a read needs a fence after the last write, however many barriers have come since.
bool reads_through_proxy(const Program& program) {
  using enum sass::Opcode;
  return program.has_warpgroup_products() || std::ranges::any_of(std::array{kUBLKCP, kUBLKRED, kUTMASTG, kUTMAREDG},
                                                                 [&](auto op) { return program.uses(op); });
}

bool is_plain_store(const Grid& grid, const Visit& visit) {
  using enum sass::Opcode;
  const sass::Opcode opcode = grid.program().code()[visit.index].instruction.opcode;
  return !visit.atomic && (opcode == kSTS || opcode == kST || opcode == kSTG);
}

}  // namespace

Races::Races(const Cluster& owner, int blocks, int block_warps, std::size_t shared_bytes)
    : owner_(owner),
      grid_(owner.grid()),
      block_warps_(block_warps),
      shared_bytes_(shared_bytes),
      shared_(blocks * shared_bytes / ShadowPage::kBytes),
      poison_(static_cast<std::size_t>(blocks) * block_warps),
      locals_(poison_.size()),
      agents_(poison_.size()),
      detached_(blocks) {}

void Races::reset(std::uint64_t cluster) {
  ordering_.reset(static_cast<int>(agents_.size()));
  cluster_ = static_cast<std::uint32_t>(cluster);
  fences_seen_ = flags_seen_ = 0;
  for (ShadowPage& page : shared_) page.clear();
  sieve_.reset(reads_through_proxy(grid_.program()) ? std::span<ShadowPage>{} : shared_);
  for (Poison& poison : poison_) poison.reset();
  for (LocalShadow& locals : locals_) locals.reset();
  streams_.clear();
  acquired_maps_.clear();
  for (auto& agents : agents_) agents = {};
  for (auto& visits : detached_) visits.clear();
}

Agent Races::add_agent(Stream stream) {
  const std::size_t agent = agents_.size() + streams_.size();
  if (agent > Visit::kMostAgents) {
    fault(errors::kNotEmulated, 0, "the checks cannot follow copies on so many mbarriers; turn them off");
  }
  streams_.push_back(stream);
  return static_cast<Agent>(agent);
}

Agent Races::agent_of(int warp, Stream stream) {
  if (stream == Stream::kProducts) warp = first_of_warpgroup(warp);
  Agent& agent = agents_[warp][static_cast<int>(stream)];
  if (agent == 0) agent = add_agent(stream);
  return agent;
}

void Races::finish(int warp, Stream stream, Time time) {
  if (time != Visit::kNever) ordering_.finish(warp, agent_of(warp, stream), time);
}

void Races::fence(int warp) {
  ordering_.fence(warp);
  grid_.fences().add(cluster_, ordering_.now(), grid_.barrier() != nullptr);
}

void Races::acquire(int warp, bool global) {
  ordering_.acquire(warp);
  if (global) acquire_fences(grid_.fences().count());
}

void Races::acquire_map(int warp, std::uint64_t address) {
  ordering_.fence(warp, Proxy::kTensorMap);
  acquired_maps_[address] = ordering_.now();
}

bool Races::was_map_acquired(std::uint64_t address, Time written) const {
  const auto map = acquired_maps_.lower_bound(address - (sizeof(TensorMapBytes) - 1));
  return map != acquired_maps_.end() && map->first <= address && map->second >= written;
}

[[gnu::always_inline]] inline bool Races::precedes(const Visit& earlier, const Visit& current) const {
  if (!earlier.happened()) return true;
  if (earlier.cluster != current.cluster) return was_acquired(earlier);
  if (earlier.agent != 0) return earlier.time <= ordering_.clock(current.thread / kWarpSize).of(earlier.agent);
  return ordering_.precedes(earlier.thread, earlier.time, current.thread);
}

inline bool Races::conflicts(const Visit& earlier, const Visit& current) const {
  return !(earlier.atomic && current.atomic) && !precedes(earlier, current);
}

// Calls `action` with the shadow of the probe's page, and whether that page began with unwritten bytes.
template <typename Action>
auto Races::with_page(const Probe& probe, const Action& action) {
  if (probe.shared) {
    close_sieve();
    return action(shared_[probe.address / ShadowPage::kBytes], true);
  }
  GlobalMemory::Page& page = global_page(probe.address);
  const auto lock = grid_.is_parallel() ? std::unique_lock{page} : std::unique_lock<GlobalMemory::Page>{};
  if (lock && probe.writes && page.original.empty()) grid_.memory().keep_original(page);
  return action(page.shadow, page.had_unwritten);
}

[[gnu::noinline]] bool Races::check(const Probe& probe) {
  if (probe.detached) note_detached(probe);
  return with_page(probe, [&](ShadowPage& page, bool had_unwritten) { return check_in(page, probe, had_unwritten); });
}

// A word of global memory that is written in part may be a small member and its padding.
bool Races::is_unwritten(ShadowPage& page, const Probe& probe) const {
  const ShadowPage::Cells cells = page.cells(probe.address % ShadowPage::kBytes, probe.size);
  std::uint32_t offset = 0;
  std::uint32_t unwritten = 0;
  for (std::uint32_t cell = cells.first; cell < cells.end; ++cell, offset += 1U << page.shift()) {
    const Visit writer = page.has_writers() ? page.writer(cell) : Visit{};
    const bool is_blank = probe.shared || grid_.memory().was_unwritten(probe.address + offset, 1U << page.shift());
    unwritten += (writer.happened() ? writer.undefined : is_blank) ? 1 : 0;
  }
  const bool wholly = unwritten == cells.end - cells.first;
  if (!probe.shared) return wholly;
  return (probe.writes ? wholly : unwritten != 0) && !is_library_scratch(probe);
}

std::optional<Origin> Races::origin_of(const Probe& probe) {
  return with_page(probe, [&](ShadowPage& page, bool) -> std::optional<Origin> {
    if (!is_unwritten(page, probe)) return std::nullopt;
    if (probe.shared) return origin_in_shared(page, probe);
    if (!grid_.options().has(Check::kUnwrittenGlobal)) return std::nullopt;
    return Origin{probe.address, probe.visit.index, Origin::kGlobal, Origin::kPadding};
  });
}

// For these unwritten bits of a shared word. More than a byte of padding takes a wider member, in a word beside it.
bool Races::may_be_padding(ShadowPage& page, const Probe& probe, std::uint32_t bits) const {
  const auto is_written = [&](std::uint32_t byte) {
    return byte >= ShadowPage::kBytes || page.writer(byte >> page.shift()).happened();
  };
  const std::uint32_t first = probe.address % ShadowPage::kBytes;
  if (is_from_debug_build(grid_.program().code()[probe.visit.index])) {
    // It copies a struct in pieces, and one may be all padding: up to the next word, or the next pair.
    return bits != kAllBits || (first % 8 == 4 && is_written(first - 4));
  }
  if (probe.size < 4 || bits == kAllBits) return false;
  return std::popcount(bits) == 8 || is_written(first - 1) || is_written(first + 7);
}

std::optional<Origin> Races::origin_in_shared(ShadowPage& page, const Probe& probe) const {
  const auto writer_of = [&](std::uint64_t byte) { return page.writer(byte % ShadowPage::kBytes >> page.shift()); };
  const Origin* stored = nullptr;
  std::uint32_t bits = 0;
  for (std::uint64_t byte = probe.address; byte < probe.address + probe.size; ++byte) {
    if (writer_of(byte).defines()) continue;
    if (writer_of(byte).happened()) stored = &shared_origins_.at(byte / 4);
    bits |= (writer_of(byte).happened() ? stored->bits : kAllBits) & 0xFFU << byte % 4 * 8;
  }
  if (stored == nullptr && !grid_.options().has(Check::kUnwrittenShared)) return std::nullopt;

  Origin origin = stored != nullptr ? *stored
                                    : Origin{probe.address % shared_bytes_, probe.visit.index, Origin::kShared,
                                             may_be_padding(page, probe, bits) ? Origin::kPadding : Origin::kMoved};
  origin.bits = bits;
  // An atomic on a half swaps the whole word, and puts the other half back as it was.
  if (probe.polls && probe.size == 4 && !origin.is_whole()) return std::nullopt;
  return origin.of_bytes(probe.address % 4, probe.size);
}

void Races::taint(const Probe& probe, const Origin& origin) {
  with_page(probe, [&](ShadowPage& page, bool) {
    const ShadowPage::Cells cells = page.cells(probe.address % ShadowPage::kBytes, probe.size);
    for (std::uint32_t cell = cells.first; cell < cells.end; ++cell) page.writer(cell).undefined = true;
  });
  if (!probe.shared) return;
  sieve_.forget(probe.address);
  const std::uint32_t shift = probe.address % 4 * 8;
  const std::uint32_t covered = kAllBits >> (32 - 8 * probe.size) << shift;
  Origin& stored = shared_origins_[probe.address / 4];
  const std::uint32_t bits = (stored.bits & ~covered) | (origin.bits << shift & covered);
  stored = origin;
  stored.bits = bits;
}

Mask Races::unwritten_bytes(const Probe& probe) {
  ShadowPage& page = shared_[probe.address / ShadowPage::kBytes];
  const ShadowPage::Cells cells = page.cells(probe.address % ShadowPage::kBytes, probe.size);
  const std::uint32_t cell_bytes = probe.size / (cells.end - cells.first);
  Mask bytes = 0;
  for (std::uint32_t byte = 0; byte < probe.size; ++byte) {
    if (!page.writer(cells.first + byte / cell_bytes).defines()) bytes |= Mask{1} << byte;
  }
  return bytes;
}

void Races::check_range(Probe probe) {
  for (const std::uint64_t end = probe.address + probe.size; probe.address < end; probe.address += probe.size) {
    const std::uint64_t page_end = (probe.address / ShadowPage::kBytes + 1) * ShadowPage::kBytes;
    probe.size = static_cast<std::uint32_t>(std::min(end, page_end) - probe.address);
    check(probe);
  }
}

void Races::note_detached(const Probe& probe) {
  const Visit& visit = probe.visit;
  const int warp = visit.thread / kWarpSize;
  const auto rank = static_cast<int>(probe.address / shared_bytes_);
  bool has_started = rank == warp / block_warps_;
  for (int other = rank * block_warps_; !has_started && other < (rank + 1) * block_warps_; ++other) {
    has_started = ordering_.clock(warp).of(other) != Visit::kNever;
  }
  if (!has_started) {
    grid_.faults().report(errors::kSharedLifetime, site_of(visit), visit.index, [&] {
      return strf("uses {}, but that block may not have started; put a cluster barrier first", place_of(probe));
    });
  }
  std::vector<Visit>& visits = detached_[rank];
  const std::size_t agent = visit.agent != 0 ? visit.agent : warp;
  if (agent >= visits.size()) visits.resize(agent + 1);
  visits[agent] = visit;
}

std::optional<Visit> Races::unfinished_in(int rank, const Clock& clock) const {
  for (int agent = 0; const Visit& visit : detached_[rank]) {
    if (visit.time > clock.of(agent++)) return visit;
  }
  return std::nullopt;
}

// CUTLASS puts no fence between cp.async and a wgmma that reads its data, so only a thread's own stores need one.
void Races::require_proxy_fence(const Visit& writer, const Probe& probe) const {
  const Visit& visit = probe.visit;
  if (writer.agent != 0 || writer.cluster != visit.cluster || !precedes(writer, visit)) return;
  const bool is_map = probe.proxy == Proxy::kTensorMap;
  const bool fenced =
      writer.time <= ordering_.clock(visit.thread / kWarpSize).of(writer.thread / kWarpSize, probe.proxy);
  if (fenced && (!is_map || was_map_acquired(probe.address, writer.time))) return;
  grid_.faults().report(errors::kMissingProxyFence, site_of(visit), {visit.index, writer.index}, [&] {
    return strf(
        "reads {} {}, which may not see the write by {} at {}; put {} between them", place_of(probe),
        is_map ? "as a tensor map" : "through the asynchronous proxy", grid_.describe(writer.cluster, writer.thread),
        grid_.program().describe(writer.index),
        is_map ? "fence.proxy.tensormap::generic.acquire (UTMACCTL.IV)" : "fence.proxy.async (FENCE.VIEW.ASYNC)");
  });
}

// Cooperative groups clear only the bits of it that they need, with atomics on whatever is there.
bool Races::is_library_scratch(const Probe& probe) const {
  return probe.address % shared_bytes_ >= library_shared_offset(grid_.program().kernel(), grid_.shape());
}

bool Races::check_in(ShadowPage& page, const Probe& probe, bool had_unwritten) {
  if (probe.reads && !is_plain_load(grid_.program().code()[probe.visit.index].instruction.opcode)) {
    require_written(page, probe);
  }
  const ShadowPage::Cells cells = page.cells(probe.address % ShadowPage::kBytes, probe.size);
  if (probe.proxy != Proxy::kGeneric && probe.reads && page.has_writers()) {
    for (std::uint32_t cell = cells.first; cell < cells.end; ++cell) require_proxy_fence(page.writer(cell), probe);
  }
  bool defined = true;
  for (std::uint32_t cell = cells.first; cell < cells.end; ++cell) {
    const bool is_written = page.has_writers() && page.writer(cell).happened();
    defined = defined && (is_written ? !page.writer(cell).undefined : !had_unwritten);
    if (probe.writes) {
      check_write(page, cell, probe);
    } else if (!probe.polls) {
      check_read(page, cell, probe);
    }
  }
  return defined;
}

// For an access whose value cannot be followed. A bulk copy from global memory is let be, as any other copy of it is.
void Races::require_written(ShadowPage& page, const Probe& probe) const {
  if (!probe.shared && (!probe.writes || !grid_.memory().tracks_writes())) return;
  if (!is_unwritten(page, probe)) return;
  const Visit& visit = probe.visit;
  if (!probe.shared) {
    return grid_.faults().report(errors::kUnwrittenGlobal, site_of(visit), visit.index, [&] {
      return strf("updates {}, where nothing has been written; copy to it or clear it first", place_of(probe));
    });
  }
  std::uint32_t cell = page.cells(probe.address % ShadowPage::kBytes, probe.size).first;
  while (page.writer(cell).defines()) ++cell;
  const std::uint64_t place = probe.address - probe.address % ShadowPage::kBytes + (cell << page.shift());
  if (page.writer(cell).undefined && shared_origins_.at(place / 4).kind != Origin::kShared) return;
  grid_.faults().report(errors::kUnwrittenShared, site_of(visit), visit.index, [&] {
    return strf(
        "reads byte {} of shared memory, which the block has not written; write it first, with a barrier between if by "
        "another warp",
        place % shared_bytes_);
  });
}

// Lanes that run together read the same old value, so they write the same new one, and all updates but one are lost.
bool Races::loses_update(ShadowPage& page, std::uint32_t cell, const Probe& probe) const {
  const Visit& visit = probe.visit;
  const std::span<const DecodedWord> code = grid_.program().code();
  if (code[visit.index].accumulates) return true;
  return page.has_readers() && std::ranges::any_of(page.readers(cell), [&](const Visit& reader) {
           return reader.happened() && reader.cluster == visit.cluster && !is_plain_store(grid_, reader) &&
                  reader.thread / kWarpSize == visit.thread / kWarpSize &&
                  accumulates_into(code, reader.index, visit.index);
         });
}

inline void Races::check_write(ShadowPage& page, std::uint32_t cell, const Probe& probe) {
  const Visit& visit = probe.visit;
  Visit& writer = page.writer(cell);
  if (conflicts(writer, visit)) {
    // Between blocks that run at once, what is there is a matter of chance. The run in order will decide.
    const bool harmless = !probe.changes && (writer.cluster == visit.cluster || !grid_.is_parallel());
    if (!harmless) {
      report(probe, writer, true);
    } else if (probe.repeats && loses_update(page, cell, probe)) {
      report_lost_update(probe, writer);
    }
  }
  if (page.has_readers()) {
    for (const Visit& reader : page.readers(cell)) {
      if (conflicts(reader, visit) && !was_flagged(reader)) report(probe, reader, is_plain_store(grid_, reader));
    }
  }
  // Other atomics are safe from this one, but not from the write that it replaces, such as a counter's first zero. So
  // that stays on among the readers, unless a later plain read stands for it.
  if (visit.atomic && writer.happened() && is_plain_store(grid_, writer)) {
    Visit& kept = page.readers(cell)[0];
    if (kept.atomic || kept.cluster != writer.cluster || kept.time < writer.time) kept = writer;
  }
  writer = visit;
}

inline void Races::check_read(ShadowPage& page, std::uint32_t cell, const Probe& probe) {
  const Visit& visit = probe.visit;
  if (page.has_writers() && conflicts(page.writer(cell), visit)) {
    const Visit& writer = page.writer(cell);
    if (writer.cluster == cluster_ || !grid_.program().excuse().reads_behind_blocks) report(probe, writer, true);
  }
  const auto is_behind = [&](const Visit& reader) { return precedes(reader, visit); };
  if (Visit* place = ShadowPage::place_among(page.readers(cell), visit, is_behind)) *place = visit;
}

std::string Races::place_of(const Probe& probe) const {
  if (!probe.shared) return grid_.memory().describe(probe.address);
  if (detached_.size() == 1) return strf("byte {} of shared memory", probe.address);
  return strf("byte {} of the shared memory of rank {}", probe.address % shared_bytes_, probe.address / shared_bytes_);
}

const char* Races::wait_for(const Visit& visit) const {
  switch (streams_[visit.agent - agents_.size()]) {
    case Stream::kCopies:
      return "wait for that copy's group first";
    case Stream::kBulkStores:
      return "commit that copy and wait for its bulk group first";
    case Stream::kProducts:
      return "wait for that product's group first";
    default:
      return "wait first for the phase of the mbarrier that counts that copy's bytes";
  }
}

const char* Races::remedy(const Visit& earlier, const Visit& current) const {
  if (earlier.cluster != cluster_) return "blocks run in any order, so give each its own memory or use atomics";
  if (earlier.time == current.time) return "let only one thread write it";
  if (earlier.agent != 0 && !precedes(earlier, earlier)) return wait_for(earlier);
  // Any warp of a warpgroup can wait for its products.
  const int warpgroup = first_of_warpgroup(current.thread / kWarpSize);
  if (earlier.agent != 0 && earlier.agent == agents_[warpgroup][static_cast<int>(Stream::kProducts)])
    return wait_for(earlier);
  if (earlier.agent != 0 || current.agent != 0) return "put a barrier between them, or an arrival and a wait";
  return "put a barrier between them, or make both atomic";
}

void Races::report(const Probe& probe, const Visit& earlier, bool earlier_writes) const {
  const Visit& visit = probe.visit;
  FaultLog& faults = grid_.faults();
  const auto side = [&](const Visit& one) {
    return strf("by {} at {}", grid_.describe(one.cluster, one.thread), grid_.program().describe(one.index));
  };
  if (probe.shared && faults.awaits_writer(earlier.index)) {
    // The reader here need not be the thread whose read was reported.
    faults.name_writer(earlier.index, strf(". That instruction's read by {} is in a race with the write {}",
                                           grid_.describe(earlier.cluster, earlier.thread), side(visit)));
  }
  faults.report(probe.shared ? errors::kSharedRace : errors::kGlobalRace, site_of(visit), {visit.index, earlier.index},
                [&] {
                  return strf("{} {}, in a race with the {} {}; {}", probe.writes ? "writes" : "reads", place_of(probe),
                              earlier_writes ? "write" : "read", side(earlier), remedy(earlier, visit));
                });
}

void Races::report_lost_update(const Probe& probe, const Visit& earlier) const {
  const Visit& visit = probe.visit;
  grid_.faults().report(probe.shared ? errors::kSharedRace : errors::kGlobalRace, site_of(visit), visit.index, [&] {
    return strf(
        "updates {}, in a race with {}, which read the same old value, so one update is lost; use an atomic, or let "
        "only one thread update it",
        place_of(probe), grid_.describe(earlier.cluster, earlier.thread));
  });
}

}  // namespace warpsmith::emulator
