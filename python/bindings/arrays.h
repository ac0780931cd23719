// `_core.Array`, a lazy array. `warpsmith.array` and `fuse` each have a subclass, which comes from warpsmith/_lazy.
// The GIL is the lock that guards them all.
#pragma once

#include <optional>
#include <span>

#include "lazy/engine.h"
#include "numpy_arrays.h"

namespace warpsmith::python {

struct BoundArray {
  lazy::Array array;
  bool follows_numpy = false;  // It stands for an ndarray, so a result with no axes stands for a NumPy scalar.
  bool is_scalar = false;
  bool is_writable = true;
  nb::object origin;  // The argument of a fused function that it stands for.
};

lazy::Engine& engine();

// "cpu", "emulator", "reference", "cuda" or "cuda:1". Nothing means the device that `use` has set, or else "auto".
lazy::Home home_named(std::optional<std::string_view> name);

// Null for any other object.
BoundArray* as_lazy_array(nb::handle value);

nb::object new_array(nb::handle type, BoundArray array);

// If nothing else refers to the array, `new_array` will use its object again, which is cheaper than a new one.
void recycle(nb::object array);

// Of lazy operands, the one whose class a result takes. It is invalid if there is none.
nb::handle leading_array(std::span<const nb::handle> operands);

// An array of that operand's class.
nb::object result_like(nb::handle leader, lazy::Array result);

// A view of a NumPy array, which it keeps alive.
lazy::Array view_of_numpy(nb::handle array, lazy::Tenure tenure);

// Null outside a fused function.
const lazy::Loan* current_loan();

// The value of a tree whose placeholders stand for these lazy or NumPy arrays.
nb::object record(const Expr& tree, std::span<const nb::handle> operands);

void add_elementwise_slots(std::vector<PyType_Slot>& slots);
void add_index_slots(std::vector<PyType_Slot>& slots);
void bind_elementwise(nb::module_& module);
void bind_views(nb::class_<BoundArray>& type);
void bind_loan(nb::module_& module);
void bind_tapes(nb::module_& module);

// What a fused function returns for it.
nb::object finished(const BoundArray& self);

// The value's array if it is large, and an assignment is using it up, as it does the product in `x += a * x`. Else
// null.
lazy::Array* if_spent(nb::handle value);

void require_writable(const BoundArray& target);

// An attribute's name, to keep in a static variable.
inline nb::handle kept_name(const char* name) { return interned_name(name).release(); }

}  // namespace warpsmith::python
