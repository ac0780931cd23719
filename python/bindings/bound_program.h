// The library's program inside Python's.
#pragma once

#include "bindings.h"
#include "runtime/program.h"

namespace warpsmith::python {

// Throws unless it is a `warpsmith.Program`.
const Program& program_of(nb::handle bound);

}  // namespace warpsmith::python
