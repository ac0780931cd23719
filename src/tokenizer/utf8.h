// UTF-8 that may be ill-formed, or may arrive with a character split between two tokens.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace warpsmith::tokenizer {

// The offset of the first ill-formed sequence, or npos.
std::size_t find_invalid_utf8(std::string_view text);

// Passes bytes on as well-formed text, however they are split. Each ill-formed sequence becomes U+FFFD.
class WholeCharacters {
 public:
  // The characters that these bytes complete.
  std::string push(std::string_view bytes);

  // U+FFFD if a character was left unfinished, or nothing.
  std::string finish();

 private:
  std::string pending_;
};

}  // namespace warpsmith::tokenizer
