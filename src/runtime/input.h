// What a program is given under a name: a tensor, a constant or a number.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>

#include "core/tensor.h"
#include "language/number.h"

namespace warpsmith {

namespace runtime {
class ConstantStore;
}

// A handle to a tensor that will not change, so that a device may pack it or keep a copy. Copies share all of that.
class Constant {
 public:
  explicit Constant(Tensor tensor);

  // `load` gives a tensor of this type and shape, whenever one is needed. It is not kept if a device only wants its
  // own copy, so a model's weights need not be in memory twice.
  Constant(DType dtype, Shape shape, std::function<Tensor()> load);

  runtime::ConstantStore& store() const { return *store_; }

 private:
  std::shared_ptr<runtime::ConstantStore> store_;
};

inline Constant constant(Tensor tensor) { return Constant{std::move(tensor)}; }

using Input = std::variant<Tensor, Constant, Number>;
using Inputs = std::map<std::string, Input, std::less<>>;

}  // namespace warpsmith
