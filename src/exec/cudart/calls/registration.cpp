// What the host code that nvcc generates calls, as crt/host_runtime.h declares it.
#include <unistd.h>

#include "exec/cudart/session.h"

namespace warpsmith::exec {

extern "C" {

Handle __cudaRegisterFatBinary(const void* wrapper) {
  Handle image = nullptr;
  enter(__func__, [&](Session& session) { image = session.registry.add_image(wrapper); });
  return image;
}

void __cudaRegisterFatBinaryEnd(Handle /*image*/) {}

void __cudaUnregisterFatBinary(Handle image) {
  enter(__func__, [&](Session& session) {
    if (session.watched_process == getpid()) session.device.streams.queue.finish_all();
    session.registry.remove_image(image);
  });
}

// The arguments after these say nothing that the cubin does not.
void __cudaRegisterFunction(Handle image, const void* host_function, const void* /*unused*/, const char* name) {
  enter(__func__, [&](Session& session) { session.registry.add_name(image, host_function, name); });
}

void __cudaRegisterVar(Handle image, const void* host_variable, const void* /*unused*/, const char* name) {
  enter(__func__, [&](Session& session) { session.registry.add_name(image, host_variable, name); });
}

void __cudaRegisterManagedVar(Handle image, void** pointer, const void* /*unused*/, const char* name) {
  enter(__func__, [&](Session& session) { session.registry.add_managed(image, pointer, name); });
}

// It comes before the host's first use of a `__managed__` variable.
char __cudaInitModule(Handle image) {
  return enter(__func__, [&](Session& session) { session.registry.module_of(image); }) == Status::kSuccess ? 1 : 0;
}

// The program keeps the handle for ever, even across a reset, so it is the host function's own address.
Status __cudaGetKernel(const void** kernel, const void* host_function) {
  *kernel = host_function;
  return Status::kSuccess;
}

}  // extern "C"

}  // namespace warpsmith::exec
