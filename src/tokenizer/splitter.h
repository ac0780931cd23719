// Cuts text into words by a regular expression. Private to this folder.
// Letters and numbers are those of PCRE2's version of Unicode, which is 14 in PCRE2 10.42.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::tokenizer {

class Splitter {
 public:
  // The pattern is in the syntax that PCRE2 shares with Oniguruma, which the `tokenizers` package uses.
  explicit Splitter(std::string_view pattern);

  // Each match is a piece, and so is each stretch between matches. The words must be well-formed UTF-8.
  std::vector<std::string> split(const std::vector<std::string>& words) const;

 private:
  std::shared_ptr<void> compiled_;
};

std::string_view without_leading_space(std::string_view text);
std::string_view without_trailing_space(std::string_view text);

}  // namespace warpsmith::tokenizer
