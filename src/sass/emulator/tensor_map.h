// A tensor map: the 128 bytes that describe a tensor and a box of it to the tensor copies.
//
// Each field is where ptxas puts it for `tensormap.replace`, so a kernel may edit a map that was made here. A driver's
// maps hold more than those fields, so these are for the emulator only.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace warpsmith::emulator {

using TensorMapBytes = std::array<std::byte, 128>;

// The arguments of cuTensorMapEncodeTiled, with its enumerations' values. The innermost axis comes first.
struct TensorMap {
  static constexpr std::uint32_t kMaxRank = 5;

  enum class Type : std::uint32_t {
    kU8,
    kU16,
    kU32,
    kI32,
    kU64,
    kI64,
    kF16,
    kF32,
    kF64,
    kBF16,
    kF32Ftz,
    kTF32,
    kTF32Ftz
  };
  enum class Interleave : std::uint32_t { kNone, kBytes16, kBytes32 };
  enum class Swizzle : std::uint32_t { kNone, kBytes32, kBytes64, kBytes128 };
  enum class Fill : std::uint32_t { kZero, kNan };

  Type type = Type::kU8;
  std::uint32_t rank = 1;
  std::uint64_t address = 0;
  std::array<std::uint64_t, kMaxRank> lengths{};
  std::array<std::uint64_t, kMaxRank - 1> strides{};  // In bytes, of each axis but the innermost.
  std::array<std::uint32_t, kMaxRank> box{};
  std::array<std::uint32_t, kMaxRank> element_strides{1, 1, 1, 1, 1};
  Interleave interleave = Interleave::kNone;
  Swizzle swizzle = Swizzle::kNone;
  Fill fill = Fill::kZero;

  std::uint32_t element_bytes() const;

  // The bytes within which the swizzle permutes; 16 if there is none.
  std::uint32_t swizzle_bytes() const { return 16U << static_cast<std::uint32_t>(swizzle); }
};

// Throws for what cuTensorMapEncodeTiled's manual forbids, and for Blackwell's packed types and swizzles.
TensorMapBytes encode_tensor_map(const TensorMap& map);

// Nothing if the bytes are of a kind that is not modelled: im2col, or a packed type or swizzle of Blackwell's.
std::optional<TensorMap> decode_tensor_map(const TensorMapBytes& bytes);

// The rule that the map breaks, or nothing.
std::string tensor_map_fault(const TensorMap& map);

// Such as "f16", "i32", "tf32" or "f32_ftz". Throws, naming those there are.
TensorMap::Type tensor_map_type(std::string_view name);

}  // namespace warpsmith::emulator
