// `Image`, which is a dataclass of warpsmith/_image.py.
#pragma once

#include "bindings.h"
#include "runtime/compile_plan.h"

namespace warpsmith::python {

void bind_image(nb::module_& module);

// It has its code at once, and its other fields when one of them is first read.
nb::object image_to_python(runtime::Compilation compilation);

}  // namespace warpsmith::python
