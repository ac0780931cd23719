// The steps from text to tokens, in order, as tokenizer.json gives them. Private to this folder.
#pragma once

#include "tokenizer/bpe.h"
#include "tokenizer/splitter.h"

namespace warpsmith::tokenizer {

// A token that is found by its exact text, before anything else is done.
struct AddedToken {
  std::string text;
  TokenId id = 0;
  bool second_pass = false;  // Sought only in what the other added tokens leave.
  bool takes_space_before = false;
  bool takes_space_after = false;
};

struct Pipeline {
  Bpe bpe;
  std::vector<AddedToken> added;  // Longest first.
  std::vector<Splitter> splitters;
  bool prefix_space = false;              // Each piece that `splitters` make is given a leading space, if it lacks one.
  std::optional<Splitter> word_splitter;  // Then this splits them again.
  std::vector<TokenId> opening;           // Put around every text.
  std::vector<TokenId> closing;
};

// Refuses any step that would make our tokens differ from those of the `tokenizers` package.
Pipeline read_pipeline(const std::string& path);

}  // namespace warpsmith::tokenizer
