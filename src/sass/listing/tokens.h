// The small parts of a listing's lines. Errors say what is wrong but not where, which the parser adds.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace warpsmith::sass::listing {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// The start of some text, short and printable enough for a message.
std::string excerpt(std::string_view text);

// Turns comments into spaces, keeping every line end. Gives the offset of a /* that is never closed, or npos.
std::size_t blank_out_comments(std::string& text);

// A number, or a label that stands for the offset of its instruction.
struct Value {
  std::int64_t number = 0;
  std::string_view label;
};

// The arguments of a directive, separated by spaces or commas. `what` names the next one, for the error.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  bool done();
  void finish();

  // Takes the keyword if it is next.
  bool accept(std::string_view keyword);

  std::string_view name(std::string_view what);
  std::uint64_t number(std::string_view what, std::uint64_t largest);
  Value value(std::string_view what, std::uint64_t largest);

  // After a symbol: nothing, "+4", "-4" or "+label".
  Value addend();

  // "align N" if that is next.
  std::uint32_t alignment(std::uint32_t otherwise);

 private:
  std::string_view peek();
  [[noreturn]] void expected(std::string_view what);

  std::string_view rest_;
};

}  // namespace warpsmith::sass::listing
