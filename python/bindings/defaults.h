// Where work runs when a call does not say: what `warpsmith.use` has set for this thread or task.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bindings.h"

namespace warpsmith::python {

// A keyword that a call may leave to the defaults.
using OptionalWord = std::optional<std::string_view>;

struct Defaults {
  std::string device = "auto";
  std::string target;  // Empty leaves it to the device.
  std::optional<int> threads;
};

// These need the GIL. The second is quick, and gives what stands for the first: None outside every block.
Defaults current_defaults();
nb::object innermost_block();

}  // namespace warpsmith::python
