// The tensor cores: the products of a warp and of a warpgroup, and the moves that arrange their fragments.
#pragma once

#include "sass/isa/table/float_rows.h"
#include "sass/isa/table/memory_rows.h"

namespace warpsmith::sass::table {

inline constexpr Slot kMatrixD = sized(kRd, Width::kMatrixC);
inline constexpr Slot kMatrixA = sized(kA, Width::kMatrixA);
inline constexpr Slot kMatrixB = sized(kB, Width::kMatrixB);
inline constexpr Slot kMatrixC = sized(no_reuse(kC), Width::kMatrixC);

// Where the elements of a sparse A lie, and which lanes of each four say so.
inline constexpr Slot kMetadata = source(40, Slot::kUnprintedPort, Placement::kFixed);
inline constexpr Slot kSelector = value_in({48, 2});

// The scales of A and of B, and a uniform register that says which of their bytes and lanes count.
inline constexpr Slot kScalesOfA = kMetadata;
inline constexpr Slot kScalesOfB = register_at(52);
inline constexpr Slot kScaleSelectors{.kind = OperandKind::kUniform, .bits = {60, 3, 73, 5}};

enum class Density : std::uint8_t { kDense, kSparse };

constexpr Slots product_operands(Slot a, Slot b, Density density) {
  if (density == Density::kDense) return {kMatrixD, a, b, kMatrixC};
  return {kMatrixD, a, b, kMatrixC, kMetadata, kSelector};
}

constexpr Slots signed_factors(Slot a, Density density = Density::kDense) {
  return product_operands(negatable(a), negatable(kMatrixB), density);
}

constexpr Slots row_by_column(Slot a, Density density = Density::kDense) {
  return product_operands(spelled(a, Spelling::kRow), spelled(kMatrixB, Spelling::kColumn), density);
}

inline constexpr Field kColumnMajorB = always(kNone, 74);
inline constexpr Field kHalfTypes{{76, 1, 82, 1}, {kF16, kF32, kGap, {kF32, kFromBF16}}};
inline constexpr Field kTf32Types = always({kF32, kFromTF32}, {76, 1, 83, 1}, 3);
inline constexpr Bits kIntegerShape{75, 1, 85, 2};
inline constexpr Field kBytesOfA{bit(76), {kFromU8, kFromS8}};
inline constexpr Field kBytesOfB{bit(78), {kByU8, kByS8}};
inline constexpr Field kNibblesOfA{{76, 1, 83, 1}, {valued(2, kFromU4), kFromS4}};
inline constexpr Field kNibblesOfB{{78, 1, 84, 1}, {valued(2, kByU4), kByS4}};
inline constexpr Field kQuarterSums{bit(77), {kF16, kF32}};

// clang-format off
inline constexpr Field kQuartersOfA{{78, 1, 82, 2},
    {kFromE4M3, kFromE5M2, kGap, on(kSinceGb20x, kFromE3M2), on(kSinceGb20x, kFromE2M3), on(kSinceGb20x, kFromE2M1)}};
inline constexpr Field kQuartersOfB{{79, 1, 84, 2},
    {kByE4M3, kByE5M2, kGap, on(kSinceGb20x, kByE3M2), on(kSinceGb20x, kByE2M3), on(kSinceGb20x, kByE2M1)}};

// What every family has. GB20x cannot reuse A.
constexpr auto common_product_rows(Slot a, Families families) {
  using enum Density;
  return rows({
      {Opcode::kHMMA, 0x23c, kOneMode, Unit::kTensor, signed_factors(a),
       {{bit(75), {kShape1688, kShape16816}}, kHalfTypes}, families},
      {Opcode::kHMMA, 0x23c, kOneMode, Unit::kTensor, signed_factors(a),
       {{bit(78), {kShape1688, kShape1684}}, kTf32Types}, families},
      {Opcode::kHMMA, 0x23c, kOneMode, Unit::kTensor, signed_factors(a, kSparse),
       {always(kSP, 73), {{75, 1, 78, 1}, {kGap, kShape16816, kGap, kShape16832}}, kHalfTypes}, families},
      {Opcode::kHMMA, 0x23c, kOneMode, Unit::kTensor, signed_factors(a, kSparse),
       {always(kSP, 73), {bit(75), {kShape1688, kShape16816}}, kTf32Types}, families},
      {Opcode::kIMMA, 0x237, kOneMode, Unit::kTensor, row_by_column(a),
       {{kIntegerShape, {on(kBeforeBlackwell, kShape8816), valued(4, kShape16816), kShape16832}}, kBytesOfA, kBytesOfB,
        flag(kSAT, 82), kColumnMajorB}, families},
      {Opcode::kIMMA, 0x237, kOneMode, Unit::kTensor, row_by_column(a, kSparse),
       {always(kSP, 72), {kIntegerShape, {valued(5, kShape16832), kShape16864}}, kBytesOfA, kBytesOfB, flag(kSAT, 82),
        kColumnMajorB}, families},
  });
}

inline constexpr Slots kDoubleFactors{kMatrixD, f32(kMatrixA), f32(kMatrixB), f32(kMatrixC)};

// A scaled product's code has the bits of an addressing mode, but B and C stay where they are.
constexpr Slots scaled_factors(Density density) {
  const bool sparse = density == Density::kSparse;
  return {kMatrixD, negatable(no_reuse(kMatrixA)), having(negatable(kMatrixB), &Slot::placement, Placement::kFixed),
          having(kMatrixC, &Slot::placement, Placement::kFixed), sparse ? pair(kScalesOfA) : kScalesOfA, kScalesOfB,
          kScaleSelectors, sparse ? kSelector : unused({})};
}
inline constexpr Slots kScaledFactors = scaled_factors(Density::kDense);
inline constexpr Slots kScaledSparseFactors = scaled_factors(Density::kSparse);

inline constexpr auto kProductRowsBeforeGb20x = common_product_rows(kMatrixA, kBeforeGb20x);
inline constexpr auto kProductRowsSinceGb20x = common_product_rows(no_reuse(kMatrixA), kSinceGb20x);

inline constexpr auto kOtherProductRows = rows({
    {Opcode::kIMMA, 0x237, kOneMode, Unit::kTensor, row_by_column(kMatrixA),
     {{kIntegerShape, {valued(2, kShape8832), valued(5, kShape16832), kShape16864}}, kNibblesOfA, kNibblesOfB,
      flag(kSAT, 82), kColumnMajorB}, kBeforeHopper},
    {Opcode::kIMMA, 0x237, kOneMode, Unit::kTensor, row_by_column(kMatrixA, Density::kSparse),
     {always(kSP, 72), {kIntegerShape, {valued(6, kShape16864), kShape168128}}, kNibblesOfA, kNibblesOfB, flag(kSAT, 82),
      kColumnMajorB}, kBeforeHopper},
    {Opcode::kBMMA, 0x23d, kOneMode, Unit::kTensor, row_by_column(kMatrixA),
     {{{75, 2}, {kShape88128, kShape168128, kShape168256}}, {bit(78), {on(kBeforeHopper, kXOR), kAND}},
      always(kPOPC, 80), kColumnMajorB}, kBeforeBlackwell},

    {Opcode::kQMMA, 0x27a, kOneMode, Unit::kTensor, row_by_column(kMatrixA),
     {{bit(75), {kShape16816, kShape16832}}, kQuarterSums, kQuartersOfA, kQuartersOfB, kColumnMajorB}, only(Family::kAda)},
    {Opcode::kQMMA, 0x27a, kOneMode, Unit::kTensor, row_by_column(kMatrixA, Density::kSparse),
     {always(kSP, 80), always(kShape16864, 76), kQuarterSums, kQuartersOfA, kQuartersOfB, kColumnMajorB},
     only(Family::kAda)},
    {Opcode::kQMMA, 0x27a, kOneMode, Unit::kTensor, signed_factors(no_reuse(kMatrixA)),
     {{bit(75), {kShape16816, kShape16832}}, kQuarterSums, kQuartersOfA, kQuartersOfB, kColumnMajorB}, kSinceGb20x},
    {Opcode::kQMMA, 0x27a, kOneMode, Unit::kTensor, signed_factors(no_reuse(kMatrixA), Density::kSparse),
     {always(kSP, 80), always(kShape16864, 76), kQuarterSums, kQuartersOfA, kQuartersOfB, kColumnMajorB}, kSinceGb20x},

    {Opcode::kQMMA, 0x47a, kOneMode, Unit::kTensor, kScaledFactors,
     {always({kSF, kShape16832, kF32}), kQuartersOfA, kQuartersOfB, always(kE8)}, kSinceGb20x},
    {Opcode::kQMMA, 0x47a, kOneMode, Unit::kTensor, kScaledSparseFactors,
     {always({kSF, kSP}, 80), always({kShape16864, kF32}), kQuartersOfA, kQuartersOfB, always(kE8)}, kSinceGb20x},
    {Opcode::kOMMA, 0x47f, kOneMode, Unit::kTensor, kScaledFactors,
     {always({kSF, kShape16864, kF32}), always({kFromE2M1, kByE2M1}), {bit(82), {kE8, kUE4M3}}, {bit(83), {kScales4X, kNone}}},
     kSinceGb20x},
    {Opcode::kOMMA, 0x47f, kOneMode, Unit::kTensor, kScaledSparseFactors,
     {always({kSF, kSP}, 80), always({kShape168128, kF32}), always({kFromE2M1, kByE2M1}), {bit(82), {kE8, kUE4M3}},
      {bit(83), {kScales4X, kNone}}}, kSinceGb20x},

    {Opcode::kDMMA, 0x23f, kOneMode, Unit::kDoubleTensor, kDoubleFactors, {always(kShape884), kRounding}, kBeforeHopper},
    {Opcode::kDMMA, 0x23f, kOneMode, Unit::kDoubleTensor, kDoubleFactors,
     {{{76, 2}, {kShape8x8x4, on(kOnlyHopper, kShape16x8x4), on(kOnlyHopper, kShape16x8x8), on(kOnlyHopper, kShape16x8x16)}},
      kRounding}, kSinceHopper & kBeforeGb20x},
    {Opcode::kDMMA, 0x23f, kOneMode, Unit::kDoubleTensor,
     {kMatrixD, f32(no_reuse(kMatrixA)), f32(no_reuse(kMatrixB)), f32(kMatrixC)}, {always(kShape8x8x4), kRounding},
     kSinceGb20x},
});

// Moves.

inline constexpr Slots kMatrixLoad{sized(kRd, Width::kByCount), signed_int(address_with(32))};
inline constexpr Slots kMatrixStore{signed_int(address_with(64)), sized(register_at(32), Width::kByCount)};
inline constexpr Field kMatrixCount{{72, 2}, {kNone, kCount2, kCount4}};
inline constexpr Field kTransposed{bit(78), {kM88, kMT88}};
inline constexpr Field kOfHalves = always(implied(kElement16));

inline constexpr auto kMatrixMoveRows = rows({
    {Opcode::kLDSM, 0x83b, kAnyAddress, Unit::kShared, kMatrixLoad, {kOfHalves, kTransposed, kMatrixCount}},
    {Opcode::kLDSM, 0x83b, kAnyAddress, Unit::kShared, kMatrixLoad,
     {{{75, 3}, {valued(5, kU4x16P64TO8), kU6x16P32TO8}}, always(kM816, 79), kMatrixCount}, kSinceBlackwell},
    {Opcode::kLDSM, 0x83b, kAnyAddress, Unit::kShared, kMatrixLoad,
     {{{75, 3}, {valued(5, kU4x16P64TO8), kU6x16P32TO8, kElement8}}, always(kMT1616, 80), flag(kCount2, 72)}, kSinceBlackwell},
    with(kNoWriteBarrier, {Opcode::kSTSM, 0x844, kAnyAddress, Unit::kShared, kMatrixStore,
     {kOfHalves, kTransposed, kMatrixCount}, kSinceHopper}),
    with(kNoWriteBarrier, {Opcode::kSTSM, 0x844, kAnyAddress, Unit::kShared, kMatrixStore,
     {always(kElement8, 75), always(kMT168, 79), kMatrixCount}, kSinceBlackwell}),
    with(kSkipsAddressUnit, {Opcode::kMOVM, 0x23a, kOneMode, Unit::kShared, {kRd, register_at(24)}, {kOfHalves, always(kMT88)}}),
    with(kSkipsAddressUnit, {Opcode::kMOVM, 0x23a, kOneMode, Unit::kShared, {pair(kRd), register_at(24)},
     {always(kU4TO8, 75), always(kM832, 78)}, kSinceBlackwell}),
});

// wgmma.

// C is added only if this predicate holds.
inline constexpr Slot kAccumulates{
    .kind = OperandKind::kUniformPredicate, .bits = {87, 3}, .marks = {.negate = 90}, .optional = true, .complemented = true};
inline constexpr Slot kGroupScoreboard{.kind = OperandKind::kGroupScoreboard, .bits = {84, 3}};

constexpr Slot descriptors_at(std::uint8_t at, Width width) {
  return {.kind = OperandKind::kMatrixDescriptors, .bits = {at, kUniformWidth}, .width = width, .suffixes = 1};
}
constexpr Field descriptor_flag(Mod modifier, std::uint8_t at) { return in_group(1, flag(modifier, at)); }

// With A in registers, its sign is a mark on them. With A in shared memory, its sign and order are suffixes.
enum class PlaceOfA : std::uint8_t { kShared, kRegisters };

constexpr Row warpgroup_product(Opcode opcode, PlaceOfA place, Density density, Field shape, Field first, Field second) {
  const bool halves = opcode == Opcode::kHGMMA;
  const bool floats = halves || opcode == Opcode::kQGMMA;
  const bool shared = place == PlaceOfA::kShared;
  const bool sparse = density == Density::kSparse;
  constexpr Field kNothing = always(kNone);
  constexpr Slot kNowhere = unused({});
  const Slot a = floats ? negatable(no_reuse(kMatrixA)) : no_reuse(kMatrixA);
  const Slot descriptors = shared ? descriptors_at(24, Width::kFour) : descriptors_at(32, Width::kTwo);
  const Slot selector = halves ? kSelector : optional(kSelector);
  const int operation = halves ? 0x1f0 : opcode == Opcode::kIGMMA ? 0x1f1 : opcode == Opcode::kBGMMA ? 0x1f2 : 0x1f3;
  return {opcode, static_cast<std::uint16_t>(operation | (shared ? 0x1800 : 0x1c00)), kOneMode, Unit::kWarpgroup,
          {kMatrixD, shared ? kNowhere : a, descriptors, kMatrixC, kAccumulates,
           sparse ? no_reuse(kMetadata) : kNowhere, sparse ? selector : kNowhere, optional(kGroupScoreboard)},
          {sparse ? always(kSP, 73) : kNothing, shape, first, second,
           opcode == Opcode::kQGMMA ? Field{bit(77), {kByE4M3, kByE5M2}} : opcode == Opcode::kIGMMA ? flag(kSAT, 75) : kNothing,
           floats && shared ? descriptor_flag(kNegA, 72) : kNothing, floats ? descriptor_flag(kNegB, 63) : kNothing,
           halves && shared ? descriptor_flag(kTnspA, 61) : kNothing, halves ? descriptor_flag(kTnspB, 62) : kNothing},
          kOnlyHopper, kNoBarriers};
}

// A float product has any multiple of 8 columns. Above 32, an integer one has only the multiples of 16.
constexpr Field float_shape(Mod name, std::uint8_t depth) { return with_number(always(name, {58, 2}, depth), {53, 5}, 8, 1); }
constexpr Field integer_shape(Mod name, std::uint8_t stride, std::uint8_t first) {
  Field shape = always(name);
  shape.number = {.bits = {53, 6}, .step = 8, .bias = 1, .stride = stride, .first = first, .doubles_above = 32, .most = 256};
  return shape;
}

constexpr auto warpgroup_product_rows(PlaceOfA place) {
  using enum Density;
  using enum Opcode;
  constexpr Field kNothing = always(kNone);
  constexpr Field kHalves{{75, 2}, {kF16, kF32, kGap, {kF32, kFromBF16}}};
  constexpr Field kTf32 = always({kF32, kFromTF32}, {75, 3}, 5);
  constexpr Field kSums{bit(75), {kF16, kF32}};
  constexpr Field kFp8{bit(76), {kFromE4M3, kFromE5M2}};
  constexpr Field kByBytes{bit(82), {kByU8, kByS8}};
  return rows({
      warpgroup_product(kHGMMA, place, kDense, float_shape(kShape64xNx16, 0), kHalves, kNothing),
      warpgroup_product(kHGMMA, place, kSparse, float_shape(kShape64xNx32, 2), kHalves, kNothing),
      warpgroup_product(kHGMMA, place, kDense, float_shape(kShape64xNx8, 1), kTf32, kNothing),
      warpgroup_product(kHGMMA, place, kSparse, float_shape(kShape64xNx16, 0), kTf32, kNothing),
      warpgroup_product(kQGMMA, place, kDense, float_shape(kShape64xNx32, 0), kSums, kFp8),
      warpgroup_product(kQGMMA, place, kSparse, float_shape(kShape64xNx64, 1), kSums, kFp8),
      warpgroup_product(kIGMMA, place, kDense, integer_shape(kShape64xNx32, 3, 0), kBytesOfA, kByBytes),
      warpgroup_product(kIGMMA, place, kSparse, integer_shape(kShape64xNx64, 3, 1), kBytesOfA, kByBytes),
      warpgroup_product(kBGMMA, place, kDense, integer_shape(kShape64xNx256, 1, 0), always(kAND, 78), always(Mod::kPOPC, 80)),
  });
}

inline constexpr auto kSharedWarpgroupProductRows = warpgroup_product_rows(PlaceOfA::kShared);
inline constexpr auto kRegisterWarpgroupProductRows = warpgroup_product_rows(PlaceOfA::kRegisters);

inline constexpr auto kWarpgroupRows = rows({
    {Opcode::kWARPGROUP, 0x9c5, kOneMode, Unit::kBranch, {}, {always(kARRIVE)}, kOnlyHopper, kNoBarriers},
    {Opcode::kWARPGROUP, 0x9c5, kOneMode, Unit::kBranch, {kGroupScoreboard, value_in({72, 3})},
     {always({kDEPBAR, kLE}, {47, 1, 80, 1}, 3)}, kOnlyHopper, kNoBarriers},
});
// clang-format on

}  // namespace warpsmith::sass::table
