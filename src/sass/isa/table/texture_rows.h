// Textures and surfaces, in the forms that ptxas makes. These are listed, assembled and checked, but not emulated.
#pragma once

#include <bit>

#include "sass/isa/table/memory_rows.h"

namespace warpsmith::sass::table {

constexpr Slot required(Slot slot) { return having(slot, &Slot::never_blank, true); }

inline constexpr Slot kFirstTexels = sized(kRd, Width::kFirstTexels);
inline constexpr Slot kLastTexels = sized(result(register_at(64)), Width::kLastTexels);
inline constexpr Slot kFirstArguments = required(sized(register_at(24), Width::kFirstArguments));
inline constexpr Slot kLastArguments = sized(register_at(32), Width::kLastArguments);
inline constexpr Slot kChannelMask = value_in({72, 4});
inline constexpr Slot kSurfacePlace = required(sized(address_with(0, {}), Width::kImageCoordinates));
inline constexpr Slot kAbsent = unused(value_in({}));

// An array's layer counts as one.
constexpr int image_coordinates(const Modifiers& has) {
  if (has.has(kCubeArray)) return 4;
  if (has.which({kAxes3, kCUBE, kTextureArray2, kSurfaceArray2}) != kNone) return 3;
  return has.which({kAxes2, kTextureArray1, kSurfaceArray1}) != kNone ? 2 : 1;
}

// The registers in a texture instruction's two runs of sources, as ptxas fills them. The first has the coordinates and
// the second the rest, but .SCR shares them out evenly, and TXD keeps the second for its gradients.
constexpr std::array<int, 2> texture_arguments(const Instruction& fetch) {
  const Modifiers& has = fetch.modifiers;
  const int handle = has.has(kBindless) ? 1 : 0;
  if (fetch.opcode == Opcode::kTXQ) return {has.has(kDimensions) ? 1 + handle : 1, 0};
  const int coordinates = image_coordinates(has);
  if (fetch.opcode == Opcode::kTXD) {
    const bool is_array = has.which({kTextureArray1, kTextureArray2}) != kNone;  // The offsets share the layer's word.
    return {coordinates + handle + (has.has(kAOFFI) && !is_array), 2 * (coordinates - is_array)};
  }
  const int others = handle + has.has(kLL) + has.has(kAOFFI) + has.has(kDC) + has.has(kMS);
  if (!has.has(kSCR)) return {coordinates, others};
  return {(coordinates + others + 1) / 2, (coordinates + others) / 2};
}

// The registers in its two runs of results. Each takes up to two of the channels in its mask.
constexpr std::array<int, 2> texel_registers(const Instruction& fetch) {
  const int channels = std::popcount(fetch.operands[fetch.operand_count - 1].value);
  return fetch.has(kF16) ? std::array{1, 1} : std::array{std::min(channels, 2), channels - 2};
}

// How an instruction names its texture or surface, and the codes that it then has.
struct Handle {
  Families families;
  std::array<std::uint16_t, 5> codes;
  Slot first;
  Slot last;
};

// Before Hopper it is a word of a constant bank, or a register. Since, it is in uniform registers.
inline constexpr Slot kHandleBank = value_in({54, 5});
inline constexpr Slot kHandleWord = value_in({40, 14});
inline constexpr Slot kHandleOffset = value_in({46, 8});

// clang-format off
inline constexpr Field kUsualEviction = always(kNone, 84);
inline constexpr Field kToHalves{bit(79), {kNone, {kF16, kRN}}};
inline constexpr Field kSharedOut{bit(60), {kNone, on(kBeforeHopper, kSCR)}};
constexpr Field texture_shape(std::initializer_list<Choice> shapes) { return in_group(kKeyword, {{61, 3}, shapes}); }

// A bindless form has no operand for its handle, which is among its arguments.
constexpr auto texture_rows(const Handle& handle) {
  const bool bindless = handle.last.unused;
  const bool blackwell = handle.families == kSinceBlackwell;
  const auto with_arguments = [&](Slot last) {
    return Slots{optional(kPu), kLastTexels, kFirstTexels, kFirstArguments,
                 bindless ? suffixed(kKeyword, required(kLastArguments)) : last, handle.first,
                 suffixed(kKeyword, handle.last), spelled(kChannelMask, Spelling::kMask)};
  };
  const Slots operands = with_arguments(optional(kLastArguments));
  const Slots query{kLastTexels, kFirstTexels, suffixed(kKeyword, kFirstArguments), blackwell ? handle.last : handle.first,
                    blackwell ? value_in({}) : handle.last, kChannelMask};
  const Field binding = bindless ? always(kBindless, 59) : always(kNone);
  const Field offsets = flag(kAOFFI, blackwell ? 56 : 76);
  const Field level{blackwell ? Bits{59, 1, 87, 1} : Bits{87, 2}, {kNone, kLZ, valued(3, kLL)}};
  const Field whole_level = blackwell ? Field{bit(87), {kLZ, kLL}} : Field{{87, 2}, {valued(1, kLZ), valued(3, kLL)}};
  const auto row = [&](Opcode opcode, int which, const Slots& slots, const Fields& fields) {
    return Row{opcode, handle.codes.at(which), kOneMode, Unit::kTexture, slots, fields, handle.families};
  };
  return rows({
      row(Opcode::kTEX, 0, operands,
          {kSharedOut, binding, kToHalves, level, offsets, flag(kDC, 78), kUsualEviction, flag(kNDV, blackwell ? 76 : 77),
           texture_shape({kAxes1, kAxes2, kAxes3, kCUBE, kTextureArray1, kTextureArray2, kGap, kCubeArray})}),
      row(Opcode::kTLD, 1, operands,
          {kSharedOut, binding, kToHalves, whole_level, offsets, flag(kMS, blackwell ? 77 : 78), flag(kCL, blackwell ? 76 : 77),
           kUsualEviction, texture_shape({kAxes1, kAxes2, kAxes3, kGap, kTextureArray1, kTextureArray2})}),
      row(Opcode::kTLD4, 2, operands,
          {kSharedOut, {{87, 2}, {kR, kG, kBlue, kAlpha}}, binding, flag(kAOFFI, 76), flag(kDC, 78), kUsualEviction,
           texture_shape({kGap, kAxes2, kGap, kCUBE, kGap, kTextureArray2, kGap, kCubeArray})}),
      row(Opcode::kTXD, 3, with_arguments(kLastArguments),
          {binding, kToHalves, offsets, kUsualEviction, texture_shape({kAxes1, kAxes2, kGap, kGap, kTextureArray1, kTextureArray2})}),
      row(Opcode::kTXQ, 4, query, {binding, in_group(kKeyword, {{62, 2}, {kDimensions, kTextureType, kSamplerPositions}})}),
  });
}

inline constexpr Field kInBytes = flag(kBA, 72);
inline constexpr Field kSurfaceShape{{61, 3}, {kAxes1, kSurfaceBuffer, kSurfaceArray1, kAxes2, kSurfaceArray2, kAxes3}};
inline constexpr Field kOutOfBounds{{59, 2}, {kIGN, kNone, kTRAP}};

constexpr auto surface_rows(const Handle& handle) {
  const auto row = [&](Opcode opcode, int which, const Slots& slots, const Fields& fields) {
    return Row{opcode, handle.codes.at(which), kOneMode, Unit::kSurface, slots, fields, handle.families};
  };
  const auto store = [&](Opcode opcode, int which, Slot data, const Fields& fields) {
    return with(kNoWriteBarrier, row(opcode, which, {kSurfacePlace, data, handle.first, handle.last}, fields));
  };
  const Fields of_data{always(kD), kInBytes, kSurfaceShape, kEviction, kSize, kOrder, kOutOfBounds};
  return rows({
      row(Opcode::kSULD, 0, {optional(kPu), typed(kRd), kSurfacePlace, handle.first, handle.last}, of_data),
      store(Opcode::kSUST, 1, kData, of_data),
      store(Opcode::kSUST, 2, sized(register_at(32), Width::kByChannels),
            {always(kFormatted), kSurfaceShape, kEviction, kOrder, {{72, 4}, {valued(1, kR), valued(3, kRG), valued(15, kNone)}},
             kOutOfBounds}),
      store(Opcode::kSURED, 3, kData,
            {always(kD), kInBytes, kSurfaceShape, kReduction, kEviction, {{73, 3}, {kNone, kS32, kU64, valued(5, kS64), kSD32, kSD64}},
             kOrder, kOutOfBounds}),
  });
}

inline constexpr auto kAmpereTextureRows = concatenate(
    texture_rows({kBeforeHopper, {0xb60, 0xb66, 0xb63, 0xb6c, 0xb6f}, kHandleBank, kHandleWord}),
    texture_rows({kBeforeHopper, {0x361, 0x367, 0x364, 0x36d, 0x370}, kAbsent, kAbsent}));
inline constexpr auto kUniformTextureRows = concatenate(
    texture_rows({kOnlyHopper, {0x1f60, 0x1f66, 0x1f63, 0x1f6c, 0x1f6f}, required(pair(uniform_at(40))), kHandleOffset}),
    texture_rows({kSinceBlackwell, {0x1f60, 0x1f66, 0x1f63, 0x1f6c, 0x1f6f}, unused(uniform_at(48)), pair(uniform_at(40))}));
inline constexpr auto kSurfaceRows = concatenate(
    surface_rows({kBeforeHopper, {0xb99, 0xb9d, 0xb9b, 0x59f}, kHandleBank, kHandleWord}),
    surface_rows({kBeforeHopper, {0x99a, 0x99e, 0x99c, 0x3a0}, kAbsent, required(register_at(64))}),
    surface_rows({kOnlyHopper, {0x1f99, 0x1f9d, 0x1f9b, 0x1f9f}, uniform_at(40), kHandleOffset}),
    surface_rows({kSinceBlackwell, {0x1f99, 0x1f9d, 0x1f9b, 0x1f9f}, unused(uniform_at(48)), uniform_at(40)}));
// clang-format on

}  // namespace warpsmith::sass::table
