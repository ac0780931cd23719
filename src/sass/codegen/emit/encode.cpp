// The last pass: delays become stalls and NOPs, targets become distances, and lines become words.
#include <algorithm>

#include "sass/codegen/emit/emit.h"
#include "sass/isa/control_choices.h"
#include "sass/isa/encoding.h"

namespace warpsmith::codegen {
namespace {

sass::Control with_stall(sass::Control control, int stall, int yields_above) {
  control.stall = static_cast<std::uint8_t>(stall);
  control.yield = stall > yields_above;
  return control;
}

// A line that NOPs may follow, and how many NOPs there are up to the next line.
struct Padded {
  int line = 0;
  int nops = 0;
};

void append_long_stall(const sass::Target& target, const Line& line, std::vector<sass::Word>& words) {
  const Form& form = *line.form;
  const int stall = std::min<int>(line.delay, form.never_yields ? sass::kMaxStallWithoutYield : sass::kMaxStall);
  sass::fill_control(words.emplace_back(line.word), with_stall(line.control, stall, form.yields_above));
  for (int rest = line.delay - stall; rest > 0; rest -= sass::kMaxStall) {
    sass::Instruction nop{Opcode::kNOP};
    nop.control = with_stall({}, std::min(rest, sass::kMaxStall), sass::kLongestEagerStall);
    words.push_back(sass::encode(target, nop));
  }
}

}  // namespace

std::vector<sass::Word> encode_lines(const sass::Target& target, const LinearCode& code) {
  constexpr std::size_t kRoomForPadding = 24;
  const std::span lines{code.lines};
  std::vector<sass::Word> words;
  words.reserve(lines.size() + kRoomForPadding);
  std::vector<Padded> padded;
  for (const Line& line : lines) {
    if (line.delay <= sass::kMaxStallWithoutYield) {
      sass::Word word = line.word;
      sass::fill_control(word, with_stall(line.control, line.delay, line.form->yields_above));
      words.push_back(word);
    } else {
      append_long_stall(target, line, words);
      const auto index = static_cast<int>(&line - lines.data());
      padded.push_back({index, static_cast<int>(words.size()) - index - 1});
    }
  }

  const auto word_of = [&](int line) {
    const auto next = std::ranges::lower_bound(padded, line, {}, &Padded::line);
    return line + (next == padded.begin() ? 0 : next[-1].nops);
  };
  for (const int jump : code.jumps) {
    const int distance = word_of(lines[jump].target) - word_of(jump) - 1;
    sass::fill_label(target, lines[jump].form->opcode, words[word_of(jump)],
                     distance * static_cast<int>(sass::kWordBytes));
  }
  return words;
}

}  // namespace warpsmith::codegen
