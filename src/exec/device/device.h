// One emulated GPU, as one CUDA context sees it. `warpsmith exec` and the tests' stand-in driver are both built on it.
//
// Every caller holds the mutex. A call that CUDA would fail throws a Refusal. A kernel's fault is an Error, and is
// thrown by whichever call waits for the kernel.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "core/file.h"
#include "exec/device/memory.h"
#include "exec/device/streams.h"
#include "sass/cubin/module.h"
#include "sass/emulator/emulator.h"
#include "sass/emulator/loaded_module.h"

namespace warpsmith::exec {

struct Module {
  sass::Module code;
  emulator::LoadedModule data;
  std::map<std::string, Handle, std::less<>> functions;  // Those that have been asked for.
};

struct Function {
  Handle module = nullptr;
  sass::Kernel kernel;
  std::optional<emulator::Executable> executable;  // Made at its first launch.

  // What the program has set.
  int max_dynamic_shared_bytes = 0;
  int preferred_carveout = -1;
  int cluster_policy = 0;
  bool allows_large_clusters = false;

  int max_threads() const;
  void allow_dynamic_shared(int bytes, int gpu_limit);
};

struct Launch {
  Handle function = nullptr;
  LaunchShape shape;
  Bytes parameters;
  std::optional<Dim3> cluster;
  bool is_cooperative = false;
};

class Device {
 public:
  Device(std::mutex& mutex, Captures& captures, std::size_t memory_bytes, emulator::Options launch_options = {});

  Handle load(sass::Module code);
  void unload(Handle module);

  // Both take a mangled name.
  Handle function_named(Handle module, std::string_view name);
  std::span<std::byte> variable_named(Handle module, std::string_view name);

  // Refuses what a GPU would.
  void check(const Launch& launch);

  // The function is looked up again, since its module may have been unloaded too soon.
  void perform(const Launch& launch);

  Memory memory;
  Streams streams;
  Handles<Module> modules{"module"};
  Handles<Function> functions{"kernel"};
  emulator::Options options;
};

// The module of a cubin or fatbin that a GPU of this compute capability would take. Throws if there is none.
sass::Module module_for_gpu(std::span<const std::byte> image, int major, int minor);

}  // namespace warpsmith::exec
