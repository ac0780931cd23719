#include "lm/model.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/sha256.h"
#include "lm/errors.h"
#include "lm/transformer.h"
#include "tokenizer/tokenizer.h"
#include "tokenizer/utf8.h"

namespace warpsmith::lm {
namespace {

using Ids = std::span<const tokenizer::TokenId>;

Architecture architecture_of(const Config& config) {
  const std::string family = config.text("model_type");
  if (family != "gpt2" && family != "llama") config.unsupported("model_type", "gpt2 and llama");
  if (config.has("quantization_config")) config.unsupported("quantization_config", "only weights of f32, bf16 or f16");
  return family == "gpt2" ? gpt2_architecture(config) : llama_architecture(config);
}

std::vector<std::int64_t> end_of_text_ids(const ModelFiles& files, const Config& config) {
  constexpr const char* kFile = "generation_config.json";
  const Config generation = files.has(kFile) ? Config{files.path(kFile)} : config;
  return (generation.has("eos_token_id") ? generation : config).ids("eos_token_id");
}

void require_possible(const Architecture& model, Ids prompt, const GenerateOptions& options) {
  if (options.tokens < 0 || options.prompt_chunk < 1) {
    fail(errors::kBadPrompt, "tokens is {} and prompt_chunk {}; they must be at least 0 and 1", options.tokens,
         options.prompt_chunk);
  }
  if (prompt.empty())
    fail(errors::kBadPrompt, "the prompt has no tokens; give some text, such as <|endoftext|> to start afresh");
  if (const auto largest = *std::max_element(prompt.begin(), prompt.end()); largest >= model.vocabulary) {
    fail(errors::kBadPrompt,
         "the prompt has the token {}, but the model knows only {}; its tokenizer.json does not match it", largest,
         model.vocabulary);
  }
  if (std::ssize(prompt) > model.context) {
    fail(errors::kPastContext, "the prompt has {} tokens, but the model's context is {}; shorten it", prompt.size(),
         model.context);
  }
  // The last new token is never read, so it needs no position.
  const std::int64_t room = model.context - std::ssize(prompt) + 1;
  if (options.tokens > room) {
    fail(errors::kPastContext,
         "{} tokens were asked for, but after a prompt of {} the model's context of {} has room for {}", options.tokens,
         prompt.size(), model.context, room);
  }
}

// The last token goes through alone, as every later one will, so that their kernels are compiled by the time that the
// first new token is out.
Prediction predict_after(Ids unread, Sequence& sequence, std::int64_t layers, const GenerateOptions& options) {
  const double work = static_cast<double>(unread.size()) * layers;
  std::size_t done = 0;
  while (!unread.empty()) {
    const std::size_t count = std::clamp<std::size_t>(unread.size() - 1, 1, options.prompt_chunk);
    sequence.append(unread.first(count), [&] {
      done += count;
      if (options.on_progress) options.on_progress(done / work);
    });
    unread = unread.subspan(count);
  }
  return sequence.predict();
}

}  // namespace

struct Model::Loaded {
  tokenizer::Tokenizer tokenizer;
  std::vector<std::int64_t> end_ids;
  Transformer transformer;
};

Model::Model(const std::string& folder_or_name) {
  const ModelFiles files{folder_or_name};
  const Config config{files.path("config.json")};
  const Architecture architecture = architecture_of(config);
  loaded_ = std::make_shared<Loaded>(Loaded{tokenizer::Tokenizer{files.path("tokenizer.json")},
                                            end_of_text_ids(files, config),
                                            Transformer{architecture, Weights{files, architecture.weight_prefix}}});
}

Generation Model::generate(std::string_view prompt, const GenerateOptions& options) const {
  const auto& [words, end_ids, transformer] = *loaded_;
  Generation result{.prompt_ids = words.encode(prompt)};
  require_possible(transformer.architecture, result.prompt_ids, options);
  Sequence sequence{transformer, std::ssize(result.prompt_ids) + options.tokens,
                    options.device ? *options.device : Device::automatic(), options.threads};
  Sha256 hash;
  tokenizer::WholeCharacters characters;
  for (bool is_last = options.tokens == 0; !is_last;) {
    const Ids unread = result.ids.empty() ? Ids{result.prompt_ids} : Ids{result.ids}.last(1);
    const auto [logits, best] = predict_after(unread, sequence, transformer.architecture.layers, options);
    // argmax picks a NaN if there is one.
    if (std::isnan(logits.values<float>()[best])) {
      fail(errors::kNanLogits, "the logits for new token {} hold NaN; the model's weights are damaged, or overflow f32",
           result.ids.size() + 1);
    }
    hash.update(logits.bytes());
    result.ids.push_back(static_cast<tokenizer::TokenId>(best));
    const bool is_end = std::count(end_ids.begin(), end_ids.end(), best) > 0;
    is_last = is_end || std::ssize(result.ids) == options.tokens;
    std::string text = is_end ? "" : characters.push(words.bytes_of(result.ids.back()));
    if (is_last) text += characters.finish();
    result.text += text;
    if (options.on_text) options.on_text(text);
  }
  result.logits_sha256 = to_hex(hash.finish());
  return result;
}

}  // namespace warpsmith::lm
