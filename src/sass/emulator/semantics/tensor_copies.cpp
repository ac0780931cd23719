// Tensor copies (TMA) in tiled mode: a box of a tensor in global memory, to or from a dense tile in shared memory.
#include <algorithm>
#include <cstring>
#include <vector>

#include "sass/emulator/semantics/bulk_copies.h"
#include "sass/emulator/semantics/small_floats.h"
#include "sass/emulator/tensor_map.h"

namespace warpsmith::emulator {
namespace {

constexpr std::uint32_t kChunkBytes = 16;
constexpr std::uint32_t kTileAlignment = 128;
constexpr std::uint32_t kMapAlignment = 64;
constexpr int kGatheredRows = 4;

// In every 16 bits of an element, whatever its type. NVIDIA does not document it; others have measured it on Blackwell.
constexpr std::uint16_t kNanFill = 0x7FF7;

// The map is read as the copy issues.
TensorMap map_of(const Issue& issue) {
  const int lane = first_lane(issue.lanes);
  const std::uint64_t address = run_pair(issue, 1);
  require_aligned(lane, "the tensor map's address", address, kMapAlignment);
  TensorMapBytes bytes;
  std::memcpy(bytes.data(), global_place(issue, lane, address, sizeof bytes, Use::kRead), sizeof bytes);
  Races* races = issue.block.races();
  if (races != nullptr && issue.block.grid().memory().any_writable(address, address + sizeof bytes - 1)) {
    races->check_range({.address = address,
                        .size = sizeof bytes,
                        .reads = true,
                        .proxy = Proxy::kTensorMap,
                        .visit = next_visit(issue, lane)});
  }
  const std::optional<TensorMap> map = decode_tensor_map(bytes);
  if (!map || map->interleave != TensorMap::Interleave::kNone) {
    issue.fail(
        errors::kNotEmulated,
        "the emulator lacks this kind of tensor map: it has no im2col, interleave, packed types or swizzles of more "
        "than 16 bytes at a time");
  }
  if (const std::string fault = tensor_map_fault(*map); !fault.empty()) {
    issue.fail(errors::kIllegalInstruction, "in its tensor map, {}", fault);
  }
  return *map;
}

// The part of one row of a box that lies within the tensor.
struct BoxRow {
  std::uint32_t offset = 0;  // In the tile, before the swizzle.
  std::uint64_t address = 0;
  std::uint32_t bytes = 0;
};

class Box {
 public:
  // The coordinates follow the shared address, and a load's mbarrier.
  Box(const Issue& issue, bool loads)
      : map_(map_of(issue)),
        gathers_(issue.has(Mod::kGATHER4) || issue.has(Mod::kSCATTER4)),
        row_bytes_(map_.box[0] * map_.element_bytes()) {
    require_fit(issue);
    for (std::uint32_t axis = 0; axis < (gathers_ ? 1 + kGatheredRows : map_.rank); ++axis) {
      start_[axis] = static_cast<std::int32_t>(run_word(issue, 0, static_cast<int>(axis) + (loads ? 2 : 1)));
      if (!loads && start_[axis] < 0) {
        issue.fail(errors::kIllegalInstruction, "has the coordinate {}, but only a load's may be negative",
                   start_[axis]);
      }
    }
    const int lane = first_lane(issue.lanes);
    require_aligned(lane, "the tile's shared address", run_word(issue, 0, 0), kTileAlignment);
    require_aligned(lane, "the box's start within its row", start_[0] * map_.element_bytes(), kChunkBytes);
    rows_ = gathers_ ? kGatheredRows : 1;
    for (std::uint32_t axis = 1; axis < map_.rank; ++axis) rows_ *= count(axis);
    shared_place(issue, lane, own_address(issue, run_word(issue, 0, 0)), rows_ * row_bytes_,
                 loads ? Use::kWrite : Use::kRead);
  }

  const TensorMap& map() const { return map_; }
  std::uint32_t bytes() const { return static_cast<std::uint32_t>(rows_ * row_bytes_); }

  // The swizzle goes by a chunk's address in shared memory, not by its offset in the tile.
  std::uint32_t swizzled(std::uint32_t address) const {
    return address ^ (address >> 3 & (map_.swizzle_bytes() - kChunkBytes));
  }

  template <typename Action>
  void for_each_row(const Action& action) const {
    const std::int64_t first = std::max<std::int64_t>(start_[0], 0);
    const std::int64_t end = std::min(start_[0] + map_.box[0], static_cast<std::int64_t>(map_.lengths[0]));
    const std::uint32_t element = map_.element_bytes();
    for (std::uint32_t row = 0; first < end && row < rows_; ++row) {
      if (const std::optional<std::uint64_t> address = row_address(row)) {
        action(BoxRow{row * row_bytes_ + static_cast<std::uint32_t>(first - start_[0]) * element,
                      *address + first * element, static_cast<std::uint32_t>(end - first) * element});
      }
    }
  }

 private:
  void require_fit(const Issue& issue) const {
    constexpr std::array kRanks{Mod::kAxes1, Mod::kAxes2, Mod::kAxes3, Mod::kAxes4, Mod::kAxes5};
    if (!issue.has(kRanks[map_.rank - 1])) {
      issue.fail(errors::kIllegalInstruction, "its tensor map has another number of axes, {}", map_.rank);
    }
    if (gathers_ && map_.box[1] != 1) {
      issue.fail(errors::kIllegalInstruction, "its box has {} rows, but a gather's or scatter's has 1", map_.box[1]);
    }
    if (map_.swizzle != TensorMap::Swizzle::kNone && row_bytes_ != map_.swizzle_bytes()) {
      issue.fail(errors::kNotEmulated, "the emulator does not know how rows of {} bytes lie under a swizzle of {}",
                 row_bytes_, map_.swizzle_bytes());
    }
  }

  std::uint32_t count(std::uint32_t axis) const {
    return (map_.box[axis] + map_.element_strides[axis] - 1) / map_.element_strides[axis];
  }

  std::optional<std::uint64_t> row_address(std::uint32_t row) const {
    std::uint64_t address = map_.address;
    for (std::uint32_t axis = 1; axis < map_.rank; ++axis) {
      const auto index = static_cast<std::uint64_t>(
          gathers_ ? start_[1 + row] : start_[axis] + std::int64_t{row % count(axis)} * map_.element_strides[axis]);
      if (index >= map_.lengths[axis]) return std::nullopt;
      address += index * map_.strides[axis - 1];
      row /= count(axis);
    }
    return address;
  }

  TensorMap map_;
  bool gathers_;
  std::uint32_t row_bytes_;
  std::uint64_t rows_ = 0;
  std::array<std::int64_t, TensorMap::kMaxRank> start_{};
};

// To the nearest, with ties to even. Infinities and NaNs are left alone.
void round_to_tf32(std::span<std::byte> floats) {
  for (std::size_t at = 0; at < floats.size(); at += 4) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, &floats[at], 4);
    if ((bits & kF32Infinity) != kF32Infinity) bits = (bits + 0xFFF + (bits >> 13 & 1)) & ~0x1FFFU;
    std::memcpy(&floats[at], &bits, 4);
  }
}

void load_tile(const Issue& issue) {
  const Box box{issue, true};
  std::vector<std::uint16_t> filled(box.bytes() / 2, box.map().fill == TensorMap::Fill::kNan ? kNanFill : 0);
  const std::span dense = std::as_writable_bytes(std::span{filled});
  std::vector<std::byte> tile(box.bytes());
  deliver(issue, box.bytes(), [&](const AsyncOperation& operation, std::uint32_t to) {
    box.for_each_row([&](const BoxRow& row) {
      std::memcpy(&dense[row.offset], operation.global(row.address, row.bytes, Use::kRead), row.bytes);
    });
    if (box.map().type >= TensorMap::Type::kTF32) round_to_tf32(dense);
    for (std::uint32_t at = 0; at < box.bytes(); at += kChunkBytes) {
      std::memcpy(&tile[box.swizzled(to + at) - to], &dense[at], kChunkBytes);
    }
    operation.in_cluster(to, box.bytes(), Use::kWrite, tile.data());
  });
}

// The instruction gives the operation, and the map the type. These are the pairs that PTX allows.
sass::Modifiers reduction_of(const Issue& issue, TensorMap::Type type) {
  using enum TensorMap::Type;
  const bool adds = issue.has(Mod::kADD);
  const bool orders = issue.has(Mod::kMIN) || issue.has(Mod::kMAX);
  const bool wraps = issue.has(Mod::kINC) || issue.has(Mod::kDEC);
  const auto of = [&](const sass::Modifiers& kind) { return issue.decoded.instruction.modifiers | kind; };
  if (type == kU32) return of({});
  if (type == kI32 && !wraps) return of({Mod::kS32});
  if ((type == kU64 || type == kI64) && !wraps) return of({type == kU64 ? Mod::kU64 : Mod::kS64});
  if ((type == kF16 || type == kBF16) && (adds || orders)) return of({type == kF16 ? Mod::kF16 : Mod::kBF16});
  if ((type == kF32 || type == kF32Ftz) && adds) return of({Mod::kF32, type == kF32 ? Mod::kNone : Mod::kFTZ});
  if (type == kF64 && adds) return of({Mod::kF64});
  issue.fail(type >= kTF32 ? errors::kNotEmulated : errors::kIllegalInstruction,
             "the type of its tensor map has no such reduction");
}

// What lies outside the tensor is neither read nor written.
void store_tile(const Issue& issue) {
  const Box box{issue, false};
  const bool reduces = issue.opcode() == Opcode::kUTMAREDG;
  const sass::Modifiers kind = reduces ? reduction_of(issue, box.map().type) : sass::Modifiers{};
  const AsyncOperation operation{issue, Stream::kBulkStores};
  std::vector<std::byte> data;
  box.for_each_row([&](const BoxRow& row) {
    data.resize(row.bytes);
    for (std::uint32_t at = 0; at < row.bytes; at += kChunkBytes) {
      const std::uint32_t size = std::min(kChunkBytes, row.bytes - at);
      std::memcpy(&data[at], operation.shared(box.swizzled(run_word(issue, 0, 0) + row.offset + at), size, Use::kRead),
                  size);
    }
    if (reduces) return reduce_elements(kind, operation.global(row.address, row.bytes, Use::kUpdate), data);
    operation.global(row.address, row.bytes, Use::kWrite, data.data());
  });
}

}  // namespace

std::span<const Meaning> tensor_copy_meanings() {
  using enum Opcode;
  using sass::Modifiers;
  constexpr Modifiers kAxes{Mod::kAxes1, Mod::kAxes2, Mod::kAxes3, Mod::kAxes4, Mod::kAxes5};
  static const Meaning meanings[] = {
      {kUTMALDG, kUTMALDG, load_tile, kAxes | Modifiers{Mod::kMULTICAST, Mod::kGATHER4}},
      {kUTMASTG, kUTMAREDG, store_tile, kAxes | kReductions | Modifiers{Mod::kSCATTER4}},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
