// Every way to launch a kernel.
#include <algorithm>
#include <vector>

#include "exec/cudart/launch_config.h"
#include "exec/cudart/operations.h"
#include "exec/cudart/session.h"
#include "exec/cudart/synonyms.h"

namespace warpsmith::exec {
namespace {

// What `<<<...>>>` has given and a launch has not yet taken. An argument of a launch may make launches of its own.
struct Chevrons {
  std::array<LaunchConfig, 16> stack;
  std::size_t depth = 0;
  bool was_popped = false;  // So the next launch is one whose status the program never sees.
};

Chevrons& chevrons() {
  constinit thread_local Chevrons state{};
  return state;
}

void launch_with(Session& session, const LaunchConfig& config, const void* kernel, void** arguments, void** extra) {
  Launch launch = launch_of(session, kernel, config.shape(), arguments, extra);
  const sass::Kernel& code = session.device.functions.at(launch.function).kernel;
  launch.cluster = config.cluster(*code.target);
  const LaunchAttribute* cooperative = config.find(LaunchAttribute::kCooperative);
  launch.is_cooperative = cooperative != nullptr && cooperative->value.flag != 0;
  if (config.find(LaunchAttribute::kUpdatableFromDevice) != nullptr) lack("a node that the device can update");
  session.enqueue(config.stream, operation_for(session, std::move(launch)));
  for (const int id : {LaunchAttribute::kProgrammaticEvent, LaunchAttribute::kCompletionEvent}) {
    Streams& streams = session.device.streams;
    if (const LaunchAttribute* found = config.find(id)) {
      streams.record(streams.events.at(found->value.event), session.stream(config.stream));
    }
  }
}

Status launch_kernel(const char* name, const LaunchConfig& config, const void* kernel, void** arguments,
                     void** extra = nullptr) {
  const bool is_unseen = std::exchange(chevrons().was_popped, false);
  return enter(name, [&](Session& session) {
    try {
      launch_with(session, config, kernel, arguments, extra);
    } catch (const Refusal& refusal) {
      // With an empty grid there was nothing to do, and many programs rely on that.
      if (is_unseen && config.grid.count() != 0 && !session.ignored_launch && !session.settings.returns_errors) {
        session.ignored_launch.emplace(refusal.reason, CallStack::here());
      }
      throw;
    }
  });
}

Status refuse_null(const char* name) {
  return enter(name, [](Session& /*session*/) { refuse(Status::kInvalidValue, "the launch's configuration is null"); });
}

constexpr LaunchAttribute kCooperativeLaunch{.id = LaunchAttribute::kCooperative, .value = {.flag = 1}};

}  // namespace

extern "C" {

unsigned __cudaPushCallConfiguration(Dim3 grid, Dim3 block, std::size_t shared_bytes, Handle stream) {
  Chevrons& pending = chevrons();
  if (pending.depth == pending.stack.size()) {
    const NamedCall named{__func__};
    lack("launches nested so deeply");
  }
  pending.stack[pending.depth++] = {grid, block, shared_bytes, stream};
  return 0;
}

Status __cudaPopCallConfiguration(Dim3* grid, Dim3* block, std::size_t* shared_bytes, Handle* stream) {
  return enter(__func__, [&](Session& /*session*/) {
    Chevrons& pending = chevrons();
    if (pending.depth == 0) misuse(Status::kMissingConfiguration, "a kernel is called without <<<...>>>");
    const LaunchConfig& config = pending.stack[--pending.depth];
    *grid = config.grid;
    *block = config.block;
    *shared_bytes = config.shared_bytes;
    *stream = config.stream;
    pending.was_popped = true;
  });
}

Status cudaLaunchKernel(const void* kernel, Dim3 grid, Dim3 block, void** arguments, std::size_t shared_bytes,
                        Handle stream) {
  return launch_kernel(__func__, {grid, block, shared_bytes, stream}, kernel, arguments);
}
WS_PTSZ(cudaLaunchKernel)
WS_STREAM_SYNONYM(__cudaLaunchKernel, cudaLaunchKernel)

Status cudaLaunchCooperativeKernel(const void* kernel, Dim3 grid, Dim3 block, void** arguments,
                                   std::size_t shared_bytes, Handle stream) {
  return launch_kernel(__func__, {grid, block, shared_bytes, stream, &kCooperativeLaunch, 1}, kernel, arguments);
}
WS_PTSZ(cudaLaunchCooperativeKernel)

Status cudaLaunchKernelExC(const LaunchConfig* config, const void* kernel, void** arguments) {
  if (config == nullptr) return refuse_null(__func__);
  return launch_kernel(__func__, *config, kernel, arguments);
}
WS_PTSZ(cudaLaunchKernelExC)

Status cuLaunchKernel(const void* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                      unsigned block_y, unsigned block_z, unsigned shared_bytes, Handle stream, void** arguments,
                      void** extra) {
  const LaunchConfig config{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream};
  return launch_kernel(__func__, config, kernel, arguments, extra);
}
WS_PTSZ(cuLaunchKernel)

Status cuLaunchCooperativeKernel(const void* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                 Handle stream, void** arguments) {
  const NamedCall named{__func__};
  return cudaLaunchCooperativeKernel(kernel, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, arguments,
                                     shared_bytes, stream);
}
WS_PTSZ(cuLaunchCooperativeKernel)

Status cuLaunchKernelEx(const LaunchConfig* config, const void* kernel, void** arguments, void** extra) {
  if (config == nullptr) return refuse_null(__func__);
  return launch_kernel(__func__, config->from_driver(), kernel, arguments, extra);
}
WS_PTSZ(cuLaunchKernelEx)

}  // extern "C"

}  // namespace warpsmith::exec
