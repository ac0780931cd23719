#include "lm/weights.h"

#include <algorithm>
#include <set>

#include "core/fail.h"
#include "lm/config.h"
#include "lm/errors.h"

namespace warpsmith::lm {
namespace {

std::set<std::string> shard_names(const ModelFiles& files) {
  constexpr const char* kWhole = "model.safetensors";
  constexpr const char* kIndex = "model.safetensors.index.json";
  if (files.has(kWhole) || !files.has(kIndex)) return {kWhole};
  const Config shard_of = Config{files.path(kIndex)}.section("weight_map");
  std::set<std::string> names;
  for (const std::string& tensor : shard_of.keys()) {
    const std::string name = shard_of.text(tensor);
    if (name.find('/') != std::string::npos || name.starts_with('-')) {
      fail(errors::kBadModelConfig, "{}: the shard '{}' must be a file beside the index", shard_of.path(), name);
    }
    names.insert(name);
  }
  if (names.empty()) fail(errors::kBadModelConfig, "{}: \"weight_map\" must name the shards", shard_of.path());
  return names;
}

}  // namespace

Weights::Weights(const ModelFiles& files, std::string prefix) : prefix_{std::move(prefix)} {
  for (const std::string& name : shard_names(files)) {
    shards_.push_back(std::make_shared<io::Safetensors>(files.path(name)));
  }
}

bool Weights::contains(const std::string& name) const {
  return std::any_of(shards_.begin(), shards_.end(),
                     [&](const auto& shard) { return shard->contains(name) || shard->contains(prefix_ + name); });
}

Constant Weights::get(const std::string& name, const Shape& shape) const {
  for (const auto& shard : shards_) {
    const std::string stored = shard->contains(name) ? name : prefix_ + name;
    if (!shard->contains(stored)) continue;
    const auto [dtype, stored_shape] = shard->type_of(stored);
    if (arithmetic_type(dtype) == DType::kF32 && stored_shape == shape) {
      return {dtype, shape, [shard, stored] { return shard->tensor(stored); }};
    }
    fail(errors::kBadModelWeights, "{}: '{}' is {}, but config.json calls for [{}] in f32, bf16 or f16", shard->path(),
         stored, describe(dtype, stored_shape), join(shape, ","));
  }
  fail(errors::kBadModelWeights, "{}{}: there is no tensor '{}', which config.json calls for", shards_[0]->path(),
       shards_.size() > 1 ? " and the other shards" : "", name);
}

}  // namespace warpsmith::lm
