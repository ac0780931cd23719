#include "sass/isa/stencil.h"

#include <gtest/gtest.h>

#include "corpus_kernels.h"
#include "sass/isa/encoding.h"
#include "sass/isa/syntax.h"

namespace warpsmith::sass {
namespace {

bool is_numbered(const Operand& operand) {
  return operand.kind >= OperandKind::kRegister && operand.kind <= OperandKind::kUniformPredicate;
}

// Leaves out every number and value, and puts them back through a stencil.
Word refilled(const Target& target, const Instruction& instruction) {
  Instruction blank = instruction;
  if (blank.is_guarded()) blank.guard.index = 0;
  for (Operand& operand : std::span{blank.operands}.first(blank.operand_count)) {
    if (is_numbered(operand) || (operand.is(OperandKind::kAddress) && operand.index != kZeroRegister))
      operand.index = 0;
    operand.value = 0;
  }
  const Stencil stencil = stencil_of(target, blank);
  Word word = stencil.word;
  add_times(word, stencil.guard, instruction.guard.index - blank.guard.index);
  for (int i = 0; i < instruction.operand_count; ++i) {
    const Operand& operand = instruction.operands[i];
    const int index = operand.is(OperandKind::kUniform) ? operand.index % (1 << target.uniform_bits) : operand.index;
    add_times(word, stencil.operands[i].number, index - blank.operands[i].index);
    for (const ValueGap& gap : stencil.operands[i].value) gap.fill(word, operand.value);
    if (operand.is(OperandKind::kLabel)) fill_label(target, instruction.opcode, word, operand.offset());
  }
  fill_control(word, instruction.control);
  return word;
}

using Stencils = test::CorpusOfTarget;

TEST_P(Stencils, GiveTheWordsThatPtxasWrote) {
  int count = 0;
  for (const Kernel& kernel : corpus_kernels({corpus::Abi::k8})) {
    for (const Word& word : kernel.code) {
      const Instruction instruction = decode(target(), word).value();
      const bool is_jump = instruction.opcode == Opcode::kBRA || instruction.opcode == Opcode::kBSSY;
      if (instruction.find(OperandKind::kLabel) != nullptr && !is_jump) continue;
      ASSERT_EQ(refilled(target(), instruction), word) << print(target(), instruction);
      ++count;
    }
  }
  EXPECT_GT(count, 5000);
}

INSTANTIATE_FOR_EVERY_TARGET(Stencils);

TEST(Stencil, KnowsWhichValuesFit) {
  const auto gap = [](std::string_view text, int operand) {
    return stencil_of(default_target(), parse(default_target(), text).instruction).operands[operand].value[0];
  };
  const ValueGap offset = gap("LDS R0, [R0]", 1);
  EXPECT_TRUE(offset.fits(0x7f'ffff) && offset.fits(-0x80'0000));
  EXPECT_FALSE(offset.fits(0x80'0000) || offset.fits(-0x80'0001));
  const ValueGap constant = gap("MOV R0, c[0x0][0x0]", 1);
  EXPECT_TRUE(constant.fits(0xfffc));
  EXPECT_FALSE(constant.fits(0x1'0000) || constant.fits(2));
}

}  // namespace
}  // namespace warpsmith::sass
