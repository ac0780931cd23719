#include "tokenizer/splitter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "tokenizer/errors.h"

namespace warpsmith::tokenizer {
namespace {

// Unicode's White_Space property.
constexpr std::array<std::string_view, 25> kWhiteSpace{
    "\t",     "\n",     "\v",     "\f",     "\r",     " ",      "\u0085", "\u00a0", "\u1680",
    "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008",
    "\u2009", "\u200a", "\u2028", "\u2029", "\u202f", "\u205f", "\u3000"};

// PCRE2's own \s also takes U+180E, which stopped being white space in Unicode 6.3.
std::string with_space_spelt_out(std::string_view pattern) {
  const std::string space = join(kWhiteSpace, "");
  std::string spelt;
  bool in_class = false;
  while (!pattern.empty()) {
    const std::string_view item = pattern.substr(0, pattern[0] == '\\' ? 2 : 1);
    pattern.remove_prefix(item.size());
    if (item == "[" || item == "]") in_class = item == "[";
    if (item == "\\s") {
      spelt += in_class ? space : "[" + space + "]";
    } else if (item == "\\S" && !in_class) {
      spelt += "[^" + space + "]";
    } else {
      spelt += item;
    }
  }
  return spelt;
}

std::string pcre2_message(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

PCRE2_SPTR code_units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

}  // namespace

Splitter::Splitter(std::string_view pattern) {
  const std::string spelt = with_space_spelt_out(pattern);
  int error = 0;
  PCRE2_SIZE offset = 0;
  constexpr std::uint32_t kOptions = PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;
  pcre2_code* code = pcre2_compile(code_units(spelt), spelt.size(), kOptions, &error, &offset, nullptr);
  if (code == nullptr) {
    fail(errors::kUnsupportedTokenizer, "PCRE2 does not take its pattern {}: {}", pattern, pcre2_message(error));
  }
  compiled_ = std::shared_ptr<pcre2_code>{code, pcre2_code_free};
}

std::vector<std::string> Splitter::split(const std::vector<std::string>& words) const {
  const auto* code = static_cast<const pcre2_code*>(compiled_.get());
  const std::shared_ptr<pcre2_match_data> match{pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
  if (match == nullptr) throw std::bad_alloc{};
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
  std::vector<std::string> pieces;
  for (const std::string& word : words) {
    for (std::size_t done = 0; done < word.size();) {
      const int found = pcre2_match(code, code_units(word), word.size(), done, PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY,
                                    match.get(), nullptr);
      if (found < 0 && found != PCRE2_ERROR_NOMATCH) {
        fail(errors::kBadTokenizer, "the tokenizer's pattern cannot split this text: {}", pcre2_message(found));
      }
      const std::size_t start = found < 0 ? word.size() : bounds[0];
      const std::size_t end = found < 0 ? word.size() : bounds[1];
      if (start > done) pieces.push_back(word.substr(done, start - done));
      if (end > start) pieces.push_back(word.substr(start, end - start));
      done = end;
    }
  }
  return pieces;
}

std::string_view without_leading_space(std::string_view text) {
  for (;;) {
    const auto* space =
        std::find_if(kWhiteSpace.begin(), kWhiteSpace.end(), [&](auto each) { return text.starts_with(each); });
    if (space == kWhiteSpace.end()) return text;
    text.remove_prefix(space->size());
  }
}

std::string_view without_trailing_space(std::string_view text) {
  for (;;) {
    const auto* space =
        std::find_if(kWhiteSpace.begin(), kWhiteSpace.end(), [&](auto each) { return text.ends_with(each); });
    if (space == kWhiteSpace.end()) return text;
    text.remove_suffix(space->size());
  }
}

}  // namespace warpsmith::tokenizer
