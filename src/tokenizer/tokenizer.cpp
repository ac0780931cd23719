#include "tokenizer/tokenizer.h"

#include <algorithm>

#include "core/fail.h"
#include "tokenizer/errors.h"
#include "tokenizer/pipeline.h"
#include "tokenizer/utf8.h"

namespace warpsmith::tokenizer {
namespace {

void encode_words(const Pipeline& pipeline, std::string_view text, std::vector<TokenId>& ids) {
  if (text.empty()) return;
  std::vector<std::string> words{std::string{text}};
  for (const Splitter& splitter : pipeline.splitters) words = splitter.split(words);
  for (std::string& word : words) {
    if (pipeline.prefix_space && !word.starts_with(' ')) word.insert(word.begin(), ' ');
  }
  if (pipeline.word_splitter) words = pipeline.word_splitter->split(words);
  for (const std::string& word : words) pipeline.bpe.encode(word, ids);
}

// Takes out one pass's added tokens, leftmost and then longest, and hands on the text between them.
void encode_around_added(const Pipeline& pipeline, std::string_view text, bool second_pass, std::vector<TokenId>& ids) {
  const auto hand_on = [&](std::string_view between) {
    second_pass ? encode_words(pipeline, between, ids) : encode_around_added(pipeline, between, true, ids);
  };
  for (std::size_t at = 0; at < text.size();) {
    const auto token = std::find_if(pipeline.added.begin(), pipeline.added.end(), [&](const AddedToken& candidate) {
      return candidate.second_pass == second_pass && candidate.text[0] == text[at] &&
             text.substr(at).starts_with(candidate.text);
    });
    if (token == pipeline.added.end()) {
      ++at;
      continue;
    }
    hand_on(token->takes_space_before ? without_trailing_space(text.substr(0, at)) : text.substr(0, at));
    ids.push_back(token->id);
    text.remove_prefix(at + token->text.size());
    if (token->takes_space_after) text = without_leading_space(text);
    at = 0;
  }
  hand_on(text);
}

}  // namespace

struct Tokenizer::Parts {
  Pipeline pipeline;
  std::unordered_map<TokenId, std::string> bytes;
};

Tokenizer::Tokenizer(const std::string& path) {
  auto parts = std::make_shared<Parts>(Parts{read_pipeline(path)});
  const Vocabulary& vocabulary = parts->pipeline.bpe.vocabulary();
  parts->bytes.reserve(vocabulary.size());
  for (const auto& [spelling, id] : vocabulary) parts->bytes[id] = bytes_spelt_by(spelling);
  for (const AddedToken& token : parts->pipeline.added) parts->bytes[token.id] = token.text;
  parts_ = std::move(parts);
}

std::vector<TokenId> Tokenizer::encode(std::string_view text) const {
  if (const std::size_t at = find_invalid_utf8(text); at != std::string_view::npos) {
    fail(errors::kTextNotUtf8, "the text has the byte {:#04x} at offset {}; it must be UTF-8", text[at] & 0xff, at);
  }
  const Pipeline& pipeline = parts_->pipeline;
  std::vector<TokenId> ids = pipeline.opening;
  encode_around_added(pipeline, text, false, ids);
  ids.insert(ids.end(), pipeline.closing.begin(), pipeline.closing.end());
  return ids;
}

std::string_view Tokenizer::bytes_of(TokenId id) const {
  const auto found = parts_->bytes.find(id);
  return found == parts_->bytes.end() ? std::string_view{} : found->second;
}

}  // namespace warpsmith::tokenizer
