// A folder with a small seeded model, which a test may edit before it loads it. Needs no PyTorch.
#pragma once

#include <bit>
#include <nlohmann/json.hpp>
#include <random>

#include "core/format.h"
#include "io/safetensors.h"
#include "lm/architecture.h"
#include "lm/model.h"
#include "support/tools.h"

namespace warpsmith::lm {

class SmallModel {
 public:
  explicit SmallModel(const std::string& family, const nlohmann::json& settings = nlohmann::json::object()) {
    config = nlohmann::json::parse(family == "gpt2" ? kGpt2Config : kLlamaConfig);
    config.merge_patch(settings);
    write_file(path("config.json"), config.dump());
    const Config saved{path("config.json")};
    const Architecture model = family == "gpt2" ? gpt2_architecture(saved) : llama_architecture(saved);
    const DType dtype = family == "gpt2" ? DType::kF32 : DType::kBF16;
    const auto add = [&](const std::vector<WeightUse>& uses, const std::string& prefix) {
      for (const WeightUse& use : uses) weights[prefix + use.stored_name] = seeded(dtype, use.shape);
    };
    add({{"", model.embedding_name, {model.vocabulary, model.width}}}, "");
    add(model.embed.weights, "");
    add(model.head.weights, "");
    for (int index = 0; index < model.layers; ++index)
      add(model.layer.weights, strf("{}{}.", model.layer_prefix, index));
    write_file(path("tokenizer.json"), kTokenizer);
  }

  std::string path(std::string_view file) const { return folder_.path(file); }

  // With no weights, no weights file is written.
  Model load() const {
    write_file(path("config.json"), config.dump());
    if (!weights.empty()) io::write_safetensors(path("model.safetensors"), weights);
    return Model{path("")};
  }

  nlohmann::json config;
  Tensors weights;

 private:
  static constexpr std::string_view kGpt2Config =
      R"({"model_type": "gpt2", "vocab_size": 11, "n_embd": 40, "n_head": 2, "n_layer": 2, "n_positions": 80})";
  static constexpr std::string_view kLlamaConfig =
      R"({"model_type": "llama", "vocab_size": 11, "hidden_size": 48, "intermediate_size": 300, "num_hidden_layers": 2,
          "num_attention_heads": 6, "num_key_value_heads": 2, "tie_word_embeddings": true})";
  // Tokens 5 to 9 are single bytes of "é" and "€".
  static constexpr std::string_view kTokenizer = R"({"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
      "model": {"merges": [], "vocab": {"a": 0, "b": 1, "c": 2, "d": 3, "Ġ": 4, "Ã": 5, "©": 6, "â": 7, "Ĥ": 8, "¬": 9,
                                        "e": 10, "z": 11}}})";

  Tensor seeded(DType dtype, const Shape& shape) {
    Tensor tensor = Tensor::uninitialized(dtype, shape);
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      const float value = static_cast<float>(random_() % 2001) / 1000 - 1;
      if (dtype == DType::kF32) {
        tensor.values<float>()[i] = value;
      } else {
        tensor.values<std::uint16_t>()[i] = std::bit_cast<std::uint32_t>(value) >> 16;
      }
    }
    return tensor;
  }

  test::Scratch folder_;
  std::mt19937 random_{3};
};

}  // namespace warpsmith::lm
