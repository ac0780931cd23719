// Holds our code to the instruction forms that ptxas emits, and to nvdisasm's reading of them.
//
// A form is an instruction less its guard, its control code, and the numbers and signs in its operands. Decoding
// explains every bit of a word, so two instructions of one form differ in no other bits.
//
//   FormCheck forms{target};
//   forms.add(kernel);  // As many as you like.
//   EXPECT_TRUE(forms.are_all_emitted_by_ptxas());
//   EXPECT_TRUE(forms.read_the_same_in_nvdisasm());
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <set>
#include <sstream>
#include <string>

#include "core/file.h"
#include "core/format.h"
#include "ptx_probes.h"
#include "sass/cubin/cubin.h"
#include "sass/isa/encoding.h"
#include "sass/isa/syntax.h"
#include "support/tools.h"

namespace warpsmith::test {

// With `signs`, operands that differ in their modifiers, or in being RZ or PT, make different forms.
inline std::string form_of(const sass::Instruction& instruction, bool signs = false) {
  std::string form{static_cast<char>(instruction.opcode), static_cast<char>(instruction.result_count)};
  for (int modifier = 1; modifier < static_cast<int>(sass::Mod::kCount); ++modifier) {
    if (instruction.has(static_cast<sass::Mod>(modifier))) form += strf(".{}", modifier);
  }
  form += '\0';
  for (int i = 0; i < instruction.operand_count; ++i) {
    const sass::Operand& operand = instruction.operands[i];
    const int sign_flags = sass::Operand::kNegate | sass::Operand::kAbsolute;
    form += {static_cast<char>(operand.kind), static_cast<char>(operand.select),
             static_cast<char>(signs ? operand.flags : operand.flags & ~sign_flags)};
    if (signs) form += operand.index == sass::kZeroRegister || operand == sass::kPT ? 'Z' : 'R';
  }
  return form;
}

inline const std::set<std::string>& ptxas_forms(const sass::Target& target) {
  static std::map<int, std::set<std::string>> known;
  std::set<std::string>& forms = known[target.sm];
  if (!forms.empty()) return forms;
  for (const sass::Kernel& kernel : sass::read_kernels(assemble_ptx(ptx_probes(), target.name, Tool::kPtxas13))) {
    for (const sass::Word word : kernel.code) {
      if (const std::optional<sass::Instruction> instruction = sass::decode(target, word)) {
        forms.insert(form_of(*instruction));
      }
    }
  }
  return forms;
}

class FormCheck {
 public:
  explicit FormCheck(const sass::Target& target) : target_{&target} {}

  void add(const sass::Kernel& kernel) {
    for (const sass::Word word : kernel.code) examples_.try_emplace(form_of(decoded(word), true), word);
  }

  testing::AssertionResult are_all_emitted_by_ptxas() const {
    std::map<std::string, std::string> strangers;
    for (const auto& example : examples_) {
      const sass::Instruction instruction = decoded(example.second);
      if (ptxas_forms(*target_).contains(form_of(instruction))) continue;
      strangers.try_emplace(form_of(instruction), sass::print(*target_, instruction));
    }
    if (strangers.empty()) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "no probe makes ptxas emit the form of\n"
                                       << join(strangers, "\n", [](const auto& stranger) { return stranger.second; });
  }

  testing::AssertionResult read_the_same_in_nvdisasm() const {
    std::vector<sass::Word> words;
    for (const auto& example : examples_) {
      sass::Instruction instruction = decoded(example.second);
      if (sass::Operand* target = instruction.find(sass::OperandKind::kLabel)) *target = sass::label(0);
      words.push_back(sass::encode(*target_, instruction));
    }
    const Scratch scratch;
    write_file(scratch.path("words"), std::as_bytes(std::span{words}));
    std::istringstream listing{run_tool(Tool::kNvdisasm, {"-b", strf("SM{}", target_->sm), scratch.path("words")})};

    std::string differences;
    std::uint32_t count = 0;
    for (std::string line; std::getline(listing, line) && count < words.size();) {
      if (line.find("*/") == std::string::npos || line.find(';') == std::string::npos) continue;
      const std::size_t begin = line.find_first_not_of(' ', line.find("*/") + 2);
      const std::string theirs = line.substr(begin, line.find_last_not_of(" ;") + 1 - begin);
      std::string ours = sass::print(*target_, decoded(words[count]), {.address = count * sass::kWordBytes});
      ours.erase(ours.find_last_not_of(' ') + 1);
      if (ours != theirs) differences += strf("\nwe print '{}' and nvdisasm '{}'", ours, theirs);
      ++count;
    }
    if (differences.empty() && count == words.size()) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "nvdisasm read " << count << " of " << words.size() << " words"
                                       << differences;
  }

 private:
  sass::Instruction decoded(sass::Word word) const { return sass::decode(*target_, word).value(); }

  const sass::Target* target_;
  std::map<std::string, sass::Word> examples_;
};

}  // namespace warpsmith::test
