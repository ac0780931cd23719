// The table against NVIDIA's tools: ptxas says which words are real, and nvdisasm says what a word means.
#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "core/error.h"
#include "sass/isa/corpus_kernels.h"
#include "sass/isa/encoding.h"
#include "sass/isa/footprint.h"
#include "sass/isa/nvdisasm.h"
#include "sass/isa/resources.h"
#include "sass/isa/syntax.h"
#include "sass/isa/table/fields.h"
#include "sass/isa/table/table.h"
#include "sass/isa/timing.h"

namespace warpsmith::sass {
namespace {

// Makes words for a row from its fields alone, without the encoder.
class WordMaker {
 public:
  explicit WordMaker(const Target& target) : target_(target) {}

  Word make(const table::Row& row) {
    word_ = row.operands.fixed_on(target_);
    mode_ = below(16);
    while (!row.has_mode(target_, mode_)) mode_ = below(16);
    table::kOperationBits.put(word_, row.operation());
    table::kModeBits.put(word_, mode_);
    table::kGuardBits.put(word_, below(2) == 0 ? kTruePredicate : below(8));
    table::kGuardNegatedBit.put(word_, below(2));
    table::kStallBits.put(word_, 1 + below(kMaxStallWithoutYield));
    table::kKeepIssuingBit.put(word_, 1);
    table::kWriteBarrierBits.put(word_, kNoScoreboard);
    table::kReadBarrierBits.put(word_, kNoScoreboard);
    for (int field = 0; field < row.modifiers.size(); ++field) {
      const auto choices = row.modifiers.choices(field);
      const table::Choice* choice = &choices[below(choices.size())];
      while (!table::exists_on(target_, choice->families)) choice = &choices[below(choices.size())];
      row.modifiers.bits(field).put(word_, choice->value);
    }
    row.modifiers.number().bits.put(word_, random_());
    for (int i = 0; i < row.operands.count; ++i) fill(row.operands[i]);
    return word_;
  }

  Word with_one_bit_flipped(Word word) {
    const int at = below(table::kControlBits.at);
    (at < 64 ? word.low : word.high) ^= std::uint64_t{1} << at % 64;
    return word;
  }

 private:
  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }

  // Favours the values that print in ways of their own.
  std::uint64_t value() {
    constexpr std::array<std::uint64_t, 8> kAwkward{0, 0, 1, 0x10000, 0x8000'0000, 0x7f80'0000, 0x7fff'ffff, ~0ULL};
    switch (below(4)) {
      case 0:
        return kAwkward[below(kAwkward.size())];
      case 1:
        return std::uint64_t{1} << below(32);
      case 2:
        return below(0x10000);
      default:
        return random_();
    }
  }

  std::uint64_t register_number(table::Bits bits) {
    return below(5) == 0 ? bits.max() : bits.width < 6 ? below(bits.max() + 1) : below(bits.max() / 8) * 8;
  }

  void put_uniform(table::Bits bits) {
    table::uniform_field(target_, bits)
        .put(word_, below(5) == 0 ? kZeroUniform : below(target_.uniform_registers / 8) * 8);
  }

  void fill(const table::Slot& slot) {
    const table::Layout layout = table::layout_of(slot, mode_);
    table::bit(layout.marks.negate).put(word_, below(2));
    table::bit(layout.marks.absolute).put(word_, below(2));
    layout.marks.select.put(word_, below(slot.selects.size()));
    if (layout.kind == OperandKind::kRegister && slot.port != table::Slot::kNoPort)
      table::kReuseBits.put(word_, below(2) << slot.port);
    switch (layout.kind) {
      case OperandKind::kImmediate:
        slot.offset.put(word_, value());
        return layout.bits.put(word_,
                               slot.spelling == table::Spelling::kMask && below(4) == 0 ? slot.full_mask() : value());
      case OperandKind::kLabel:
        return layout.bits.put(word_, below(0x1000) * kWordBytes / slot.step);
      case OperandKind::kSpecial:
        return layout.bits.put(word_, 0x20 + below(0x34));
      case OperandKind::kScoreboard:
        return layout.bits.put(word_, below(kScoreboards));
      case OperandKind::kConstant:
        table::kBankBits.put(word_, below(5));
        (slot.placement == table::Placement::kFixed ? slot.offset : table::kConstantWordBits).put(word_, value());
        break;
      case OperandKind::kAddress:
        slot.offset.put(word_, value());
        break;
      default:
        break;
    }
    layout.kind == OperandKind::kUniform ? put_uniform(layout.bits)
                                         : layout.bits.put(word_, register_number(layout.bits));
    if (mode_ < table::kUniformBit) return;
    put_uniform(slot.uniform);
    table::bit(slot.wide).put(word_, below(4) != 0);
    table::bit(slot.descriptor).put(word_, below(2));
  }

  const Target& target_;
  std::mt19937_64 random_{7};
  Word word_;
  int mode_ = 0;
};

std::string hex_of(Word word) { return strf("{:016x} {:016x}", word.high, word.low); }

// What is wrong with our reading of the word at `address`, or nothing.
std::string disagreement(const Target& target, Word word, std::uint32_t address, const std::string& theirs) {
  const std::optional<Instruction> instruction = decode(target, word);
  if (!instruction) return "it does not decode";
  const std::string ours = print(target, *instruction, {.address = address});
  if (ours != theirs) return "we print " + ours;
  if (!alignment_fault(target, footprint(target, *instruction)).empty()) return {};
  if (encode(target, *instruction) != word) return "it encodes as " + hex_of(encode(target, *instruction));

  const std::string exact = print(target, *instruction, {.address = address, .hidden_fields = true});
  try {
    const Parsed whole = parse(target, exact, address);
    if (whole.registers != registers_needed(footprint(target, *instruction))) return "its registers are miscounted";
    Instruction parsed = whole.instruction;
    const std::uint8_t reuse = parsed.control.reuse;
    parsed.control = instruction->control;
    parsed.control.reuse = reuse;
    if (parsed != *instruction) return exact + " parses as " + hex_of(encode(target, parsed));
    return parse(target, theirs, address).instruction.opcode == instruction->opcode
               ? ""
               : "nvdisasm's text parses as something else";
  } catch (const Error& error) {
    return exact + ": " + error.what();
  }
}

// Reports the first few disagreements for each operation.
void expect_agreement(const Target& target, const std::vector<Word>& words) {
  const std::vector<std::string> texts = test::nvdisasm_texts(target, words);
  std::map<std::uint64_t, int> reported;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string fault = disagreement(target, words[i], i * kWordBytes, texts[i]);
    if (!fault.empty() && reported[table::kOperationBits.get(words[i])]++ < 2) {
      ADD_FAILURE() << hex_of(words[i]) << " is " << texts[i] << ", but " << fault;
    }
  }
}

void expect_agreement(const Target& target, const std::vector<Kernel>& kernels) {
  std::set<std::pair<std::uint64_t, std::uint64_t>> seen;
  std::vector<Word> words;
  for (const Kernel& kernel : kernels) {
    for (const Word word : kernel.code) {
      if (seen.emplace(word.low, word.high).second) words.push_back(word);
    }
  }
  ASSERT_GT(words.size(), 5000U);
  expect_agreement(target, words);
}

using TableOracle = test::CorpusOfTarget;

TEST_P(TableOracle, EveryWordOfTheCorpusPrintsAsInNvdisasmAndComesBackTheSame) {
  expect_agreement(target(), corpus_kernels());
}

using TileOracle = test::CorpusOfTarget;

TEST_P(TileOracle, EveryWordPrintsAsInNvdisasmAndComesBackTheSame) { expect_agreement(target(), tile_kernels()); }

using RowOracle = test::CorpusOfTarget;

TEST_P(RowOracle, RandomWordsOfEveryRowAndTheirNeighboursPrintAsInNvdisasm) {
  constexpr int kWordsPerRow = 40;
  WordMaker maker{target()};
  std::vector<Word> words;
  for (const table::Row& row : table::all_rows()) {
    if (!table::exists_on(target(), row.families)) continue;
    int made = 0;
    for (int tries = 0; made < kWordsPerRow && tries < 100 * kWordsPerRow; ++tries) {
      const Word word = maker.make(row);
      if (!decode(target(), word)) continue;
      ++made;
      words.push_back(word);
      if (const Word neighbour = maker.with_one_bit_flipped(word); decode(target(), neighbour))
        words.push_back(neighbour);
    }
    EXPECT_EQ(made, kWordsPerRow) << name_of(row.opcode) << " " << std::hex << row.code;
  }
  expect_agreement(target(), words);
}

TEST_P(TableOracle, DerivesTheResourcesAndPaddingThatPtxasGives) {
  for (const Kernel& kernel : corpus_kernels()) {
    const Resources derived = resources_of(target(), kernel.code);
    EXPECT_EQ(derived.unknown_words, 0) << kernel.name;
    EXPECT_EQ(std::max(derived.registers, 4), kernel.registers) << kernel.name;
    EXPECT_EQ(derived.barriers, kernel.barriers) << kernel.name;

    const std::span<const Word> body = without_padding(target(), kernel.code);
    std::vector<Word> padded{body.begin(), body.end()};
    ASSERT_LT(body.size(), kernel.code.size()) << kernel.name;
    pad(target(), padded);
    EXPECT_TRUE(padded == kernel.code) << kernel.name;
  }
}

INSTANTIATE_FOR_EVERY_TARGET(TableOracle);
INSTANTIATE_FOR_TILED_TARGETS(TileOracle);
INSTANTIATE_FOR_EVERY_TARGET(RowOracle);
INSTANTIATE_TEST_SUITE_P(Gb110, RowOracle, testing::Values("sm_103"));

}  // namespace
}  // namespace warpsmith::sass
