// Byte-level BPE, as a tokenizer.json file of the `tokenizers` package describes it, and with that package's results.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::tokenizer {

using TokenId = std::int32_t;

// Copies share one vocabulary, and any thread may use them.
class Tokenizer {
 public:
  explicit Tokenizer(const std::string& path);

  // A special token that is spelt out in the text is recognised, and those of the file's template are added.
  std::vector<TokenId> encode(std::string_view text) const;

  // Need not be whole characters: see WholeCharacters. Empty for an id that the vocabulary lacks.
  std::string_view bytes_of(TokenId id) const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace warpsmith::tokenizer
