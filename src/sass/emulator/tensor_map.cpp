#include "sass/emulator/tensor_map.h"

#include <algorithm>
#include <bit>

#include "core/fail.h"
#include "sass/emulator/errors.h"

namespace warpsmith::emulator {
namespace {

using MapWords = std::array<std::uint32_t, 32>;

struct MapField {
  std::uint32_t word = 0;
  std::uint32_t at = 0;
  std::uint32_t width = 32;

  std::uint32_t get(const MapWords& words) const { return words[word] >> at & ~0U >> (32 - width); }
  void put(MapWords& words, auto value) const { words[word] |= static_cast<std::uint32_t>(value) << at; }
};

constexpr MapField kAddressLow{0};
constexpr MapField kAddressHigh{1};
constexpr MapField kMapKind{2, 0, 4};  // Code that builds a tiled map from zeros leaves it so.
constexpr MapField kMapRank{2, 4, 3};
constexpr MapField kMapType{2, 7, 4};
constexpr MapField kMapInterleave{2, 11, 2};
constexpr MapField kMapSwizzle{2, 13, 2};
constexpr MapField kMapFill{2, 15, 1};
constexpr MapField kRoundsToTf32{2, 16, 1};
constexpr MapField kSwizzleAtom{2, 19, 3};

// Strides are in units of 16 bytes. The rank, the lengths and the element strides are each held less one.
constexpr MapField stride_low(std::uint32_t axis) { return {3 + axis}; }
constexpr MapField stride_high(std::uint32_t axis) { return {7, 4 * axis, 4}; }
constexpr MapField length_field(std::uint32_t axis) { return {8 + axis}; }
constexpr MapField element_stride_field(std::uint32_t axis) { return {13, 3 * axis, 3}; }
constexpr MapField box_field(std::uint32_t axis) {
  return axis == 0 ? MapField{13, 24, 8} : MapField{14, 8 * axis - 8, 8};
}

struct MapType {
  std::string_view name;
  std::uint32_t bytes = 0;
  std::uint32_t code = 0;
  bool is_tf32 = false;
};

// In the order of TensorMap::Type.
constexpr std::array<MapType, 13> kMapTypes{{
    {"u8", 1, 0},
    {"u16", 2, 1},
    {"u32", 4, 2},
    {"i32", 4, 3},
    {"u64", 8, 4},
    {"i64", 8, 5},
    {"f16", 2, 6},
    {"f32", 4, 7},
    {"f64", 8, 9},
    {"bf16", 2, 10},
    {"f32_ftz", 4, 8},
    {"tf32", 4, 7, true},
    {"tf32_ftz", 4, 8, true},
}};

std::string axis_fault(const TensorMap& map, std::uint32_t axis, std::uint32_t alignment) {
  const auto outside = [&](std::string_view what, std::uint64_t value, std::uint64_t most) {
    if (value >= 1 && value <= most) return std::string{};
    return strf("{} is {} on axis {} from the innermost, but must be from 1 to {}", what, value, axis, most);
  };
  for (const std::string& fault :
       {outside("the length", map.lengths[axis], std::uint64_t{1} << 32), outside("the box", map.box[axis], 256),
        outside("the element stride", map.element_strides[axis], 8)}) {
    if (!fault.empty()) return fault;
  }
  if (axis == 0 || (map.strides[axis - 1] % alignment == 0 && map.strides[axis - 1] >> 40 == 0)) return {};
  return strf("the stride is {} bytes on axis {} from the innermost, but must be a multiple of {} from 0 to below 2^40",
              static_cast<std::int64_t>(map.strides[axis - 1]), axis, alignment);
}

}  // namespace

std::uint32_t TensorMap::element_bytes() const { return kMapTypes[static_cast<std::size_t>(type)].bytes; }

std::string tensor_map_fault(const TensorMap& map) {
  using enum TensorMap::Interleave;
  if (map.interleave > kBytes32 || map.fill > TensorMap::Fill::kNan) return "the interleave or the fill is unknown";
  const std::uint32_t least_rank = map.interleave == kNone ? 1 : 3;
  if (map.rank < least_rank || map.rank > TensorMap::kMaxRank) {
    return strf("there are {} axes, but must be from {} to {}", map.rank, least_rank, TensorMap::kMaxRank);
  }
  const std::uint32_t alignment = map.interleave == kBytes32 ? 32 : 16;
  if (map.address % alignment != 0) return strf("the tensor's address must be a multiple of {}", alignment);
  for (std::uint32_t axis = 0; axis < map.rank; ++axis) {
    if (std::string fault = axis_fault(map, axis, alignment); !fault.empty()) return fault;
  }
  const std::uint32_t row = map.box[0] * map.element_bytes();
  if (map.interleave == kNone && row % 16 != 0) {
    return strf("a row of the box has {} bytes, but must have a multiple of 16", row);
  }
  if (map.interleave == kNone && map.swizzle != TensorMap::Swizzle::kNone && row > map.swizzle_bytes()) {
    return strf("a row of the box has {} bytes, but with this swizzle may have {}", row, map.swizzle_bytes());
  }
  if (map.interleave == kBytes32 && map.swizzle_bytes() != 32)
    return "an interleave of 32 bytes needs that swizzle too";
  if (map.fill == TensorMap::Fill::kNan && map.type < TensorMap::Type::kF16)
    return "only floats can be filled with NaN";
  return {};
}

TensorMapBytes encode_tensor_map(const TensorMap& map) {
  if (map.type > TensorMap::Type::kTF32Ftz || map.swizzle > TensorMap::Swizzle::kBytes128) {
    fail(errors::kNotEmulated,
         "the emulator lacks tensor maps of packed types, and swizzles of more than 16 bytes at a time");
  }
  if (const std::string fault = tensor_map_fault(map); !fault.empty()) {
    fail(errors::kBadTensorMap, "in the tensor map, {}", fault);
  }
  MapWords words{};
  const MapType& type = kMapTypes[static_cast<std::size_t>(map.type)];
  kAddressLow.put(words, map.address);
  kAddressHigh.put(words, map.address >> 32);
  kMapRank.put(words, map.rank - 1);
  kMapType.put(words, type.code);
  kRoundsToTf32.put(words, type.is_tf32);
  kMapInterleave.put(words, map.interleave);
  kMapSwizzle.put(words, map.swizzle);
  kMapFill.put(words, map.fill);
  for (std::uint32_t axis = 0; axis < map.rank; ++axis) {
    length_field(axis).put(words, map.lengths[axis] - 1);
    box_field(axis).put(words, map.box[axis] - 1);
    element_stride_field(axis).put(words, map.element_strides[axis] - 1);
    if (axis == 0) continue;
    stride_low(axis - 1).put(words, map.strides[axis - 1] >> 4);
    stride_high(axis - 1).put(words, map.strides[axis - 1] >> 36);
  }
  return std::bit_cast<TensorMapBytes>(words);
}

std::optional<TensorMap> decode_tensor_map(const TensorMapBytes& bytes) {
  const auto words = std::bit_cast<MapWords>(bytes);
  const auto* type = std::ranges::find_if(kMapTypes, [&](const MapType& known) {
    return known.code == kMapType.get(words) && known.is_tf32 == (kRoundsToTf32.get(words) != 0);
  });
  if (type == kMapTypes.end() || kMapKind.get(words) != 0 || kSwizzleAtom.get(words) != 0) return std::nullopt;
  TensorMap map{.type = static_cast<TensorMap::Type>(type - kMapTypes.begin()),
                .rank = kMapRank.get(words) + 1,
                .address = std::uint64_t{kAddressHigh.get(words)} << 32 | kAddressLow.get(words),
                .interleave = static_cast<TensorMap::Interleave>(kMapInterleave.get(words)),
                .swizzle = static_cast<TensorMap::Swizzle>(kMapSwizzle.get(words)),
                .fill = static_cast<TensorMap::Fill>(kMapFill.get(words))};
  for (std::uint32_t axis = 0; axis < TensorMap::kMaxRank; ++axis) {
    map.lengths[axis] = std::uint64_t{length_field(axis).get(words)} + 1;
    map.box[axis] = box_field(axis).get(words) + 1;
    map.element_strides[axis] = element_stride_field(axis).get(words) + 1;
    if (axis == 0) continue;
    map.strides[axis - 1] = (std::uint64_t{stride_high(axis - 1).get(words)} << 32 | stride_low(axis - 1).get(words))
                            << 4;
  }
  return map;
}

TensorMap::Type tensor_map_type(std::string_view name) {
  const auto* type = std::ranges::find(kMapTypes, name, &MapType::name);
  if (type != kMapTypes.end()) return static_cast<TensorMap::Type>(type - kMapTypes.begin());
  fail(errors::kBadTensorMap, "a tensor map cannot have the type '{}'; the types are {}", name,
       join(kMapTypes, ", ", [](const MapType& known) { return known.name; }));
}

}  // namespace warpsmith::emulator
