// NVIDIA's disassembler as an oracle for bare words.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "core/file.h"
#include "core/format.h"
#include "sass/isa/target.h"
#include "sass/isa/word.h"
#include "support/tools.h"

namespace warpsmith::test {

inline constexpr std::string_view kRejectedWord = "(rejected by nvdisasm)";

// Calls `visit` with the word's index, and the rest of its line, for each hexadecimal address after `marker`.
template <typename Visit>
void for_each_address(std::string_view text, std::string_view marker, Visit visit) {
  for (std::size_t at = text.find(marker); at != std::string_view::npos; at = text.find(marker, at + 1)) {
    const std::string line{text.substr(at + marker.size(), text.find('\n', at) - at - marker.size())};
    std::size_t digits = 0;
    const std::size_t index = std::stoul(line, &digits, 16) / sass::kWordBytes;
    visit(index, std::string_view{line}.substr(digits));
  }
}

// The text of each word, as if they were one kernel, without the semicolon or the spaces that align it.
inline std::vector<std::string> nvdisasm_texts(const sass::Target& target, std::vector<sass::Word> words) {
  constexpr sass::Word kNop{0x7918, 0x000f'c000'0000'0000};
  const Scratch scratch;
  const auto run = [&] {
    write_file(scratch.path("words.bin"), std::as_bytes(std::span{words}));
    return run_process({tool_path(Tool::kNvdisasm), "-b", strf("SM{}", target.sm), scratch.path("words.bin")});
  };

  // One bad word stops the whole listing, but every bad word's address is reported.
  std::vector<std::string> texts(words.size());
  Finished finished = run();
  if (finished.status != 0) {
    for_each_address(finished.err, "at address 0x", [&](std::size_t index, std::string_view) {
      words.at(index) = kNop;
      texts[index] = kRejectedWord;
    });
    finished = run();
  }
  for_each_address(finished.out, "        /*", [&](std::size_t index, std::string_view line) {
    if (!texts.at(index).empty()) return;
    line = line.substr(0, line.find(';'));
    line.remove_prefix(std::min(line.find_first_not_of("*/ "), line.size()));
    texts[index] = line.substr(0, line.find_last_not_of(' ') + 1);
  });
  return texts;
}

}  // namespace warpsmith::test
