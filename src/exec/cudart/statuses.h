// The names that the runtime and the driver have for a status.
#pragma once

#include "exec/device/status.h"

namespace warpsmith::exec {

// Such as "cudaErrorInvalidValue", or "CUDA_ERROR_INVALID_VALUE". Null for a status that is not known here.
const char* name_of(Status status, bool in_runtime);

}  // namespace warpsmith::exec
