// What the bindings of the machine-code tools and of the emulator share.
#pragma once

#include <span>

#include "bindings.h"
#include "borrower.h"
#include "sass/isa/target.h"

namespace warpsmith::python {

using OptionalName = std::optional<std::string>;

inline std::span<const std::byte> span_of(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

inline const sass::Target* target_or_any(const OptionalName& name) {
  return name ? &sass::target_named(*name) : nullptr;
}

// `buffer` starts with an array and whether it may be written.
Tensor borrow_in_place(Borrower& borrower, nb::handle buffer);

}  // namespace warpsmith::python
