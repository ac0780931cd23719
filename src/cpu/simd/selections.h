// Selecting by ids and by masks.
#pragma once

#include "cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

// Calls copy(row, to) for each id. Where the table is too large for the near caches, rows are fetched ahead.
template <typename Copy>
HWY_INLINE bool for_each_picked(const PickedRows from, const std::int64_t* ids, std::int64_t count, std::byte* out,
                                Copy copy) {
  constexpr std::int64_t kRowsAhead = 8;
  constexpr std::int64_t kCachedBytes = 1 << 19;
  const auto is_row = [&](std::uint64_t id) { return id < static_cast<std::uint64_t>(from.rows); };
  const bool is_far = from.rows * std::abs(from.table.pitch) > kCachedBytes;
  std::int64_t done = 0;
  for (; is_far && done + kRowsAhead < count; ++done, out += from.bytes) {
    if (!is_row(ids[done]) || !is_row(ids[done + kRowsAhead])) return false;
    prefetch(from.table.first, ids[done + kRowsAhead] * from.table.pitch);
    prefetch(from.table.first,
             ids[done + kRowsAhead] * from.table.pitch + std::min<std::int64_t>(from.bytes - 1, kCacheLine));
    copy(from.table.first + ids[done] * from.table.pitch, out);
  }
#pragma GCC unroll 4
  for (; done < count; ++done, out += from.bytes) {
    if (!is_row(ids[done])) return false;
    copy(from.table.first + ids[done] * from.table.pitch, out);
  }
  return true;
}

// A short row is two moves of a fixed size, which may overlap. A call of memcpy would cost more than both.
template <int kMove = kCacheLine>
bool pick_rows_routine(const PickedRows& from, const std::int64_t* ids, std::int64_t count, std::byte* out) {
  using Move [[gnu::vector_size(kMove), gnu::may_alias, gnu::aligned(1)]] = std::uint8_t;
  const std::int64_t bytes = from.bytes;
  if constexpr (kMove > 2) {
    if (bytes < kMove) return pick_rows_routine<kMove / 2>(from, ids, count, out);
  }
  const auto one = [](const std::byte* row, std::byte* to)
                       HWY_ATTR { *reinterpret_cast<Move*>(to) = *reinterpret_cast<const Move*>(row); };
  const auto two = [=](const std::byte* row, std::byte* to) HWY_ATTR {
    one(row, to);
    one(row + bytes - kMove, to + bytes - kMove);
  };
  if (bytes == kMove) return for_each_picked(from, ids, count, out, one);
  if (kMove < kCacheLine || bytes <= 2 * std::int64_t{kMove}) return for_each_picked(from, ids, count, out, two);
  return for_each_picked(from, ids, count, out,
                         [=](const std::byte* row, std::byte* to) { std::memcpy(to, row, bytes); });
}

inline void nonzero_bits_routine(const std::byte* bytes, std::int64_t count, std::uint64_t* bits) {
  constexpr Tag<std::uint8_t> kTag;
  const auto* from = reinterpret_cast<const std::uint8_t*>(bytes);
  for (std::int64_t done = 0; done < count; done += 64) {
    std::uint64_t word = 0;
    for (int lane = 0; lane < 64; lane += kLanes<std::uint8_t>) {
      std::uint64_t part = 0;
      hn::StoreMaskBits(kTag, hn::Ne(hn::LoadU(kTag, from + done + lane), hn::Zero(kTag)),
                        reinterpret_cast<std::uint8_t*>(&part));
      word |= part << lane;
    }
    bits[done / 64] = word;
  }
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
