// The race detector's quick way with the accesses of a whole warp. It only ever finds that all is well.
#include <algorithm>
#include <bit>
#include <mutex>

#include "sass/emulator/races.h"

namespace warpsmith::emulator {

template <bool kShared, bool kWrites>
class Races::PlainAccess {
 public:
  PlainAccess(Races& races, const Probe& probe)
      : races_(races),
        clock_(races.ordering_.clock(probe.visit.thread / kWarpSize)),
        warps_(clock_.entries()),
        proxy_(static_cast<int>(probe.proxy)),
        lane_shift_(std::countr_zero(probe.size)),
        reads_(!kWrites || probe.reads),
        settled_(races.streams_.empty() && probe.proxy == Proxy::kGeneric ? races.ordering_.settled() : SettledTimes{}),
        visit_(probe.visit) {
    visit_.density = ShadowPage::kWidestShift - lane_shift_;
  }

  // Neighbouring lanes with neighbouring bytes are taken as one run, which may need only one cell.
  [[gnu::noinline, gnu::flatten]] static Mask check(Races& races, const Probe& probe, const Pairs& addresses,
                                                    Mask lanes, Mask follows) {
    const PlainAccess access{races, probe};
    const std::uint64_t base = probe.address;
    const std::uint32_t size = probe.size;
    follows = (follows & lanes) >> 1;
    const bool is_scattered = kShared && access.settled_.turn != 0 && std::popcount(follows) * 2 < std::popcount(lanes);
    while (lanes != 0) {
      if (is_scattered) lanes = access.pass_settled(addresses, base, size, lanes);
      if (lanes == 0) break;
      const int lane = first_lane(lanes);
      const std::uint64_t address = base + addresses[lane];
      const auto room = static_cast<int>((ShadowPage::kBytes - address % ShadowPage::kBytes) >> access.lane_shift_);
      const int count = std::min(1 + std::countr_one(follows >> lane), room);
      if (!access.try_run(lane, address, count * size)) break;
      lanes &= kAllLanes << (lane + count - 1) << 1;
    }
    return lanes;
  }

 private:
  bool is_behind(const Visit& earlier, int proxy) const {
    if (!kShared && earlier.cluster != visit_.cluster) return !earlier.happened() || races_.was_acquired(earlier);
    if (kShared && settled_.has(earlier.time)) return true;
    if (earlier.agent != 0) [[unlikely]]
      return earlier.time <= clock_.of(earlier.agent);
    return earlier.time <= warps_[earlier.thread / kWarpSize][proxy];
  }

  bool is_harmless(const Visit& earlier) const {
    return is_behind(earlier, proxy_) || (earlier.atomic && visit_.atomic);
  }

  // `check_write` must then keep the plain write, unless it is behind every warp.
  bool hides(const Visit& writer) const {
    return kWrites && visit_.atomic && !writer.atomic && writer.time > (kShared ? settled_.barrier : Visit::kNever);
  }

  // Scattered accesses to shared memory are the costliest, so they have a loop of their own, for cells that times alone
  // show to be safe. It gives the lanes from the first that is not so.
  [[gnu::noinline]] Mask pass_settled(const Pairs& addresses, std::uint64_t base, std::uint32_t size,
                                      Mask lanes) const {
    ShadowPage* const pages = races_.shared_.data();
    const SettledTimes settled = settled_;
    const Visit& visit = visit_;
    const std::uint32_t first_thread = visit.thread;
    const bool reads = !kWrites || reads_;
    const auto is_safe = [&](const Visit& earlier) {
      return settled.has(earlier.time) || (earlier.atomic && visit.atomic);
    };
    for (; lanes != 0; lanes &= lanes - 1) {
      const int lane = first_lane(lanes);
      const std::uint64_t address = base + addresses[lane];
      ShadowPage& page = pages[address / ShadowPage::kBytes];
      const std::uint32_t count = size >> page.shift();
      if (count == 0 || !page.has_writers() || (!kWrites && !page.has_readers())) return lanes;
      const std::uint32_t first = address % ShadowPage::kBytes >> page.shift();
      Visit* writer = &page.writer(first);
      ShadowPage::Readers* readers = page.has_readers() ? &page.readers(first) : nullptr;
      for (std::uint32_t i = 0; i < count; ++i, ++writer) {
        if (!is_safe(*writer) || hides(*writer) || (reads && !writer->defines())) return lanes;
        Visit* place = writer;
        if constexpr (kWrites) {
          if (readers != nullptr && !(is_safe(readers[i][0]) && is_safe(readers[i][1]))) return lanes;
        } else {
          place = readers[i].data();
          if (!settled.has(place->time) || visit.atomic) {
            place =
                ShadowPage::place_among(readers[i], visit, [&](const Visit& reader) { return is_behind(reader, 0); });
            if (place == nullptr) continue;
          }
        }
        *place = visit;
        place->thread = static_cast<std::uint16_t>(first_thread + lane);
      }
    }
    return lanes;
  }

  bool try_run(int lane, std::uint64_t address, std::uint32_t bytes) const {
    const std::uint32_t offset = address % ShadowPage::kBytes;
    if constexpr (kShared) return try_cells(races_.shared_[address / ShadowPage::kBytes], true, lane, offset, bytes);
    GlobalMemory::Page& page = races_.global_page(address);
    const auto lock = races_.grid_.is_parallel() ? std::unique_lock{page} : std::unique_lock<GlobalMemory::Page>{};
    if (kWrites && lock && page.original.empty()) races_.grid_.memory().keep_original(page);
    return try_cells(page.shadow, page.had_unwritten, lane, offset, bytes);
  }

  // It may stop half way, since a thread is never in a race with itself when it is checked again.
  bool try_cells(ShadowPage& page, bool had_unwritten, int lane, std::uint32_t offset, std::uint32_t bytes) const {
    const ShadowPage::Cells cells = page.cells(offset, bytes);
    if (reads_ && had_unwritten && !page.has_writers()) return false;
    Visit* const writers = kWrites || page.has_writers() ? &page.writer(0) : nullptr;
    ShadowPage::Readers* const readers = !kWrites || page.has_readers() ? &page.readers(0) : nullptr;
    const std::uint32_t cell_bytes = 1U << page.shift();
    std::uint32_t byte = (visit_.thread + lane) << lane_shift_;
    for (std::uint32_t cell = cells.first; cell < cells.end; ++cell, byte += cell_bytes) {
      if (writers != nullptr) {
        const Visit& writer = writers[cell];
        if (!is_harmless(writer) || hides(writer) ||
            (reads_ && (writer.undefined || (had_unwritten && !writer.happened()))))
          return false;
      }
      Visit* place = nullptr;
      if constexpr (kWrites) {
        if (readers != nullptr && !(is_harmless(readers[cell][0]) && is_harmless(readers[cell][1]))) return false;
        place = &writers[cell];
      } else {
        place =
            ShadowPage::place_among(readers[cell], visit_, [&](const Visit& reader) { return is_behind(reader, 0); });
        if (place == nullptr) continue;
      }
      *place = visit_;
      place->thread = static_cast<std::uint16_t>(byte >> lane_shift_);
    }
    return true;
  }

  Races& races_;
  const Clock& clock_;
  const std::array<Time, 4>* const warps_;
  const int proxy_;
  const int lane_shift_;
  const bool reads_;
  const SettledTimes settled_;
  Visit visit_;
};

Mask Races::check_plain(const Probe& probe, const Pairs& addresses, Mask lanes, Mask follows) {
  if (probe.shared && sieve_.is_open(ordering_.last_barrier())) {
    if (streams_.empty() && sieve_.take(probe, addresses, lanes, follows, ordering_.settled())) return 0;
    close_sieve();
  }
  return check_in_shadow(probe, addresses, lanes, follows);
}

// Each access was safe when it was taken, and clocks only go forward, so this does no more than record them.
[[gnu::noinline]] void Races::close_sieve() {
  if (!sieve_.is_open(ordering_.last_barrier())) return;
  for (const Sieve::Access& access : sieve_.close(ordering_.last_barrier())) {
    const Pairs addresses = each([&](int l) { return std::uint64_t{access.offsets[l]}; });
    check_in_shadow(access.probe, addresses, access.lanes, access.follows);
  }
}

Mask Races::check_in_shadow(const Probe& probe, const Pairs& addresses, Mask lanes, Mask follows) {
  if (probe.shared) {
    return probe.writes ? PlainAccess<true, true>::check(*this, probe, addresses, lanes, follows)
                        : PlainAccess<true, false>::check(*this, probe, addresses, lanes, follows);
  }
  return probe.writes ? PlainAccess<false, true>::check(*this, probe, addresses, lanes, follows)
                      : PlainAccess<false, false>::check(*this, probe, addresses, lanes, follows);
}

}  // namespace warpsmith::emulator
