// A model's tensors, from one safetensors file or from the shards that an index names. Private to this folder.
#pragma once

#include <vector>

#include "io/safetensors.h"
#include "lm/model_files.h"
#include "runtime/input.h"

namespace warpsmith::lm {

class Weights {
 public:
  // Names are found with or without `prefix`, which depends on the class that transformers saved the model from.
  Weights(const ModelFiles& files, std::string prefix);

  bool contains(const std::string& name) const;

  // Checks that the tensor is of this shape and of f32, bf16 or f16. It is read only when a device needs it.
  Constant get(const std::string& name, const Shape& shape) const;

 private:
  std::vector<std::shared_ptr<const io::Safetensors>> shards_;
  std::string prefix_;
};

}  // namespace warpsmith::lm
