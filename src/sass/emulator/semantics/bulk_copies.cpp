// Asynchronous copies and reductions of plain runs of bytes, and the stores that signal an mbarrier.
#include "sass/emulator/semantics/bulk_copies.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "sass/emulator/semantics/atomics.h"

namespace warpsmith::emulator {
namespace {

constexpr std::uint32_t kBulkUnit = 16;

// cp.async.bulk with .cp_mask: a bit of the mask for each byte of every 16.
void store_masked(const AsyncOperation& operation, std::uint64_t to, std::span<const std::byte> from, Mask mask) {
  for (std::uint32_t byte = 0; byte < from.size(); ++byte) {
    if (has_lane(mask, static_cast<int>(byte % kBulkUnit))) operation.global(to + byte, 1, Use::kWrite, &from[byte]);
  }
}

// UBLKCP and UBLKRED: the destination, the source, and the size.
void bulk_copy(const Issue& issue) {
  const int lane = first_lane(issue.lanes);
  const std::uint32_t extra = issue.uniform(issue.source(2).index);
  const std::uint32_t bytes = (extra & 0xFFFF) * kBulkUnit;
  require_aligned(lane, "the destination", run_word(issue, 0, 0), kBulkUnit);
  require_aligned(lane, "the source", run_word(issue, 1, 0), kBulkUnit);
  if (bytes == 0) return;
  const bool reduces = issue.opcode() == Opcode::kUBLKRED;
  const sass::Modifiers& kind = issue.decoded.instruction.modifiers;
  const auto source = [&](const AsyncOperation& operation) {
    return std::span{issue.has(Mod::kFromG) ? operation.global(run_pair(issue, 1), bytes, Use::kRead)
                                            : operation.shared(run_word(issue, 1, 0), bytes, Use::kRead),
                     bytes};
  };
  if (issue.has(Mod::kS)) {
    return deliver(issue, bytes, [&](const AsyncOperation& operation, std::uint32_t to) {
      const std::span from = source(operation);
      if (reduces) return reduce_elements(kind, operation.in_cluster(to, bytes, Use::kUpdate), from);
      operation.in_cluster(to, bytes, Use::kWrite, from.data());
    });
  }
  const AsyncOperation operation{issue, Stream::kBulkStores};
  const std::span from = source(operation);
  const std::uint64_t to = run_pair(issue, 0);
  if (reduces) return reduce_elements(kind, operation.global(to, bytes, Use::kUpdate), from);
  if (issue.has(Mod::kByteMask)) return store_masked(operation, to, from, extra >> 16);
  operation.global(to, bytes, Use::kWrite, from.data());
}

void store_and_signal(const Issue& issue, int lane, std::uint32_t to, std::uint32_t barrier,
                      std::span<const std::byte> data) {
  const auto size = static_cast<std::uint32_t>(data.size());
  require_aligned(lane, "the destination", to, size);
  Mbarrier& mbarrier = mbarrier_beside(issue, lane, barrier, to);
  const AsyncOperation operation{issue, lane, mbarrier, /*through_proxy=*/false};
  if (issue.opcode() == Opcode::kREDAS) {
    reduce_elements(issue.decoded.instruction.modifiers, operation.in_cluster(to, size, Use::kUpdate), data);
  } else {
    operation.in_cluster(to, size, Use::kWrite, data.data());
  }
  signal(issue, lane, mbarrier, 0, -std::int64_t{size});
}

// st.async and red.async.
void remote_store(const Issue& issue) {
  const std::uint32_t size = access_size(issue);
  const Pairs addresses = issue.pairs(sass::reg(issue.source(0).index));
  if (issue.source(0).value != 0) {
    issue.fail(errors::kNotEmulated, "the emulator does not know whether an offset moves the mbarrier too");
  }
  Lanes<Quad> data{};
  for (int word = 0; word * 4U < size; ++word) {
    const Words words = issue.words(1, word);
    for_lanes(issue.lanes, [&](int l) { data[l][word] = words[l]; });
  }
  for_lanes(issue.lanes, [&](int l) {
    store_and_signal(issue, l, static_cast<std::uint32_t>(addresses[l]), addresses[l] >> 32,
                     std::as_bytes(std::span{data[l]}).first(size));
  });
}

// clusterlaunchcontrol.try_cancel, which may always fail, as it does here. Zeros are the answer that says so.
void try_to_cancel_cluster(const Issue& issue) {
  constexpr std::array<std::byte, sizeof(Quad)> kRefusal{};
  const auto blocks = static_cast<int>(issue.block.grid().cluster_shape().count());
  for (int rank = 0; rank < blocks; ++rank) {
    if (rank != issue.block.rank() && !issue.has(Mod::kBROADCAST)) continue;
    store_and_signal(issue, first_lane(issue.lanes), address_in_rank(rank, run_word(issue, 0, 0)),
                     address_in_rank(rank, run_word(issue, 0, 1)), kRefusal);
  }
}

// st.bulk, which is a plain store of zeros. It counts in units of 8 bytes.
void clear_shared(const Issue& issue) {
  const int lane = first_lane(issue.lanes);
  const std::uint32_t address = own_address(issue, run_word(issue, 0, 0) + issue.source(0).value);
  const std::uint64_t bytes = std::uint64_t{issue.uniform(issue.source(2).index)} * 8;
  require_aligned(lane, "the destination", address, 8);
  const std::uint32_t place = shared_place(issue, lane, address, bytes, Use::kWrite);
  const std::span memory{issue.block.cluster().shared() + place, bytes};
  if (Races* races = issue.block.races()) {
    races->check_range({.address = place,
                        .size = static_cast<std::uint32_t>(bytes),
                        .shared = true,
                        .writes = true,
                        .changes = std::ranges::count(memory, std::byte{}) != std::ssize(memory),
                        .visit = next_visit(issue, lane)});
  }
  std::ranges::fill(memory, std::byte{});
}

// There are no caches to fill, and Hazards counts the groups of copies.
void prefetch_or_commit(const Issue&) {}

}  // namespace

void reduce_elements(sass::Modifiers kind, std::byte* to, std::span<const std::byte> from) {
  std::size_t size = kind.which({Mod::kU64, Mod::kS64, Mod::kF64, Mod::kBits64}) != Mod::kNone ? 8 : 4;
  if (kind.has(Mod::kF16) || kind.has(Mod::kBF16)) {
    size = 2;
    kind.add(kind.has(Mod::kF16) ? Mod::kF16x2 : Mod::kBF16x2);
  }
  for (std::size_t at = 0; at < from.size(); at += size) {
    std::uint64_t old = 0;
    std::uint64_t operand = 0;
    std::memcpy(&old, to + at, size);
    std::memcpy(&operand, &from[at], size);
    const std::uint64_t result = updated(kind, old, operand);
    std::memcpy(to + at, &result, size);
  }
}

std::span<const Meaning> bulk_copy_meanings() {
  using enum Mod;
  constexpr sass::Modifiers kSpaces{kS, kG, kFromS, kFromG};
  static const Meaning meanings[] = {
      {Opcode::kUBLKCP, Opcode::kUBLKCP, bulk_copy, kSpaces | sass::Modifiers{kMULTICAST, kByteMask}},
      {Opcode::kUBLKRED, Opcode::kUBLKRED, bulk_copy,
       kSpaces | kReductions | sass::Modifiers{kS32, kU64, kS64, kF16, kBF16, kF32, kF64, kFTZ}},
      {Opcode::kSTAS, Opcode::kREDAS, remote_store, kReductions | sass::Modifiers{kS32, kBits64, kBits128}},
      {Opcode::kUGETNEXTWORKID, Opcode::kUGETNEXTWORKID, try_to_cancel_cluster, {kSELFCAST, kBROADCAST}},
      {Opcode::kUMEMSETS, Opcode::kUMEMSETS, clear_shared},
      {Opcode::kUBLKPF, Opcode::kUTMACMDFLUSH, prefetch_or_commit, {kL2}},
      {Opcode::kUTMAPF,
       Opcode::kUTMAPF,
       prefetch_or_commit,
       {kL2, kAxes1, kAxes2, kAxes3, kAxes4, kAxes5, kIM2COL, kW, kW128, kGATHER4}},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
