// A program is a list of assignments. Each reads the state that the one before left.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/dtype.h"
#include "language/expression.h"

namespace warpsmith {

struct Assignment {
  std::string target;
  Expr value;
  std::optional<DType> storage;  // The annotation.
  bool is_let = false;
  TextPosition position;
};

using Assignments = std::vector<Assignment>;

}  // namespace warpsmith
