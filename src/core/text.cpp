#include "core/text.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

#include "core/errors.h"
#include "core/fail.h"

namespace warpsmith {
namespace {

std::string from_utf16(std::string_view saved, bool big_endian) {
  const auto unit = [&](std::size_t at) -> char32_t {
    const auto first = static_cast<unsigned char>(saved[at]);
    const auto second = static_cast<unsigned char>(saved[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < saved.size(); at += 2) {
    char32_t character = unit(at);
    if (character >> 10 == 0xd800 >> 10 && at + 3 < saved.size() && unit(at + 2) >> 10 == 0xdc00 >> 10) {
      at += 2;
      character = 0x10000 + ((character & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(text, character);
  }
  return text;
}

void unify_line_ends(std::string& text) {
  if (text.find('\r') == std::string::npos) return;
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] == '\n') continue;
    text[kept++] = text[at] == '\r' ? '\n' : text[at];
  }
  text.resize(kept);
}

// Levenshtein's distance, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[j - 1]));
      const std::size_t replaced = diagonal + (same ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string decode_text(std::string_view saved, std::string_view name) {
  std::string text;
  if (saved.starts_with("\xff\xfe") || saved.starts_with("\xfe\xff")) {
    text = from_utf16(saved.substr(2), saved[0] == '\xfe');
  } else {
    text = saved.substr(saved.starts_with("\xef\xbb\xbf") ? 3 : 0);
  }
  if (text.find('\0') != std::string::npos) {
    fail(errors::kNotText, "{} has zero bytes in it, so it is not text; save it as UTF-8", name);
  }
  unify_line_ends(text);
  return text;
}

void append_utf8(std::string& text, char32_t character) {
  const int trailing = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  const unsigned marker = trailing == 0 ? 0 : 0xff80U >> trailing;
  text += static_cast<char>(marker | character >> (6 * trailing));
  for (int i = trailing - 1; i >= 0; --i) text += static_cast<char>(0x80 | (character >> (6 * i) & 0x3f));
}

std::string suggestion(std::string_view unknown, std::span<const std::string_view> known) {
  std::string_view closest;
  std::size_t least = std::min<std::size_t>((unknown.size() + 1) / 2, 3);
  for (const std::string_view candidate : known) {
    if (const std::size_t distance = edit_distance(unknown, candidate);
        distance < least + (closest.empty() ? 1 : 0) && distance < unknown.size()) {
      closest = candidate;
      least = distance;
    }
  }
  return closest.empty() ? "" : strf("; did you mean '{}'?", closest);
}

}  // namespace warpsmith
