#include "sass/isa/matrix.h"

#include <algorithm>

namespace warpsmith::sass {
namespace {

struct NamedShape {
  Mod name;
  std::uint16_t rows;
  std::uint16_t depth;
};

// Each has eight columns, unless its name has Instruction::number in it.
constexpr NamedShape kNamedShapes[] = {
    {Mod::kShape16816, 16, 16},   {Mod::kShape1688, 16, 8},      {Mod::kShape1684, 16, 4},
    {Mod::kShape16832, 16, 32},   {Mod::kShape16864, 16, 64},    {Mod::kShape168128, 16, 128},
    {Mod::kShape168256, 16, 256}, {Mod::kShape884, 8, 4},        {Mod::kShape8816, 8, 16},
    {Mod::kShape8832, 8, 32},     {Mod::kShape88128, 8, 128},    {Mod::kShape8x8x4, 8, 4},
    {Mod::kShape16x8x4, 16, 4},   {Mod::kShape16x8x8, 16, 8},    {Mod::kShape16x8x16, 16, 16},
    {Mod::kShape64xNx8, 16, 8},   {Mod::kShape64xNx16, 16, 16},  {Mod::kShape64xNx32, 16, 32},
    {Mod::kShape64xNx64, 16, 64}, {Mod::kShape64xNx256, 16, 256}};

struct NamedElement {
  Mod of_a;
  Mod of_b;
  Element element;
};

constexpr NamedElement kNamedElements[] = {
    {Mod::kFromBF16, Mod::kFromBF16, Element::kBF16}, {Mod::kFromTF32, Mod::kFromTF32, Element::kTF32},
    {Mod::kFromU8, Mod::kByU8, Element::kU8},         {Mod::kFromS8, Mod::kByS8, Element::kS8},
    {Mod::kFromU4, Mod::kByU4, Element::kU4},         {Mod::kFromS4, Mod::kByS4, Element::kS4},
    {Mod::kFromE4M3, Mod::kByE4M3, Element::kE4M3},   {Mod::kFromE5M2, Mod::kByE5M2, Element::kE5M2},
    {Mod::kFromE3M2, Mod::kByE3M2, Element::kE3M2},   {Mod::kFromE2M3, Mod::kByE2M3, Element::kE2M3},
    {Mod::kFromE2M1, Mod::kByE2M1, Element::kE2M1},   {Mod::kPOPC, Mod::kPOPC, Element::kBit}};

Element factor_type(const Instruction& product, Mod NamedElement::*name) {
  if (product.opcode == Opcode::kDMMA) return Element::kF64;
  if (product.opcode == Opcode::kOMMA) return Element::kPackedE2M1;
  for (const NamedElement& named : kNamedElements) {
    if (product.has(named.*name)) return named.element;
  }
  return Element::kF16;
}

Element sum_type(const Instruction& product) {
  if (product.has(Mod::kF32)) return Element::kF32;
  if (product.has(Mod::kF16)) return Element::kF16;
  return product.opcode == Opcode::kDMMA ? Element::kF64 : Element::kS32;
}

}  // namespace

MatrixForm matrix_form(const Instruction& instruction) {
  const auto* shape =
      std::ranges::find_if(kNamedShapes, [&](const NamedShape& one) { return instruction.has(one.name); });
  if (shape == std::end(kNamedShapes)) return {};
  return {.rows = shape->rows,
          .columns = std::max<std::uint16_t>(instruction.number, 8),
          .depth = shape->depth,
          .a = factor_type(instruction, &NamedElement::of_a),
          .b = factor_type(instruction, &NamedElement::of_b),
          .sum = sum_type(instruction),
          .sparse = instruction.has(Mod::kSP)};
}

const Modifiers& matrix_modifiers() {
  static constexpr Modifiers kAll = [] {
    Modifiers all{Mod::kF16, Mod::kF32, Mod::kSP};
    for (const NamedShape& shape : kNamedShapes) all.add(shape.name);
    for (const NamedElement& named : kNamedElements) all = all | Modifiers{named.of_a, named.of_b};
    return all;
  }();
  return kAll;
}

}  // namespace warpsmith::sass
