#include "tokenizer/utf8.h"

#include <utility>

namespace warpsmith::tokenizer {
namespace {

constexpr std::string_view kReplacement = "\xef\xbf\xbd";

enum class Form { kWhole, kUnfinished, kIllFormed };

struct Sequence {
  Form form;
  std::size_t length;  // Of the longest start of a well-formed character, and at least 1.
};

Sequence first_sequence(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {Form::kWhole, 1};
  if (lead < 0xc2 || lead > 0xf4) return {Form::kIllFormed, 1};
  const std::size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  // The second byte's range rules out overlong forms, surrogates, and numbers past U+10FFFF.
  int low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  int high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  for (std::size_t i = 1; i < length; ++i, low = 0x80, high = 0xbf) {
    if (i == text.size()) return {Form::kUnfinished, i};
    const auto next = static_cast<unsigned char>(text[i]);
    if (next < low || next > high) return {Form::kIllFormed, i};
  }
  return {Form::kWhole, length};
}

}  // namespace

std::size_t find_invalid_utf8(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const Sequence sequence = first_sequence(text.substr(at));
    if (sequence.form != Form::kWhole) return at;
    at += sequence.length;
  }
  return std::string_view::npos;
}

std::string WholeCharacters::push(std::string_view bytes) {
  pending_ += bytes;
  std::string text;
  std::string_view rest = pending_;
  while (!rest.empty()) {
    const Sequence sequence = first_sequence(rest);
    if (sequence.form == Form::kUnfinished) break;
    text += sequence.form == Form::kWhole ? rest.substr(0, sequence.length) : kReplacement;
    rest.remove_prefix(sequence.length);
  }
  pending_.erase(0, pending_.size() - rest.size());
  return text;
}

std::string WholeCharacters::finish() { return std::string{std::exchange(pending_, {}).empty() ? "" : kReplacement}; }

}  // namespace warpsmith::tokenizer
