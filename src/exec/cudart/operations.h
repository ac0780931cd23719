// The operations that both a stream and a graph can be given, from the arguments that CUDA has for them.
// The structs here are laid out as those of driver_types.h that they name.
#pragma once

#include <cstddef>
#include <string>

#include "exec/cudart/session.h"
#include "exec/device/transfers.h"

namespace warpsmith::exec {

// cudaMemcpyKind.
enum class Direction : int { kHostToHost, kHostToDevice, kDeviceToHost, kDeviceToDevice, kInferred };

// cudaPitchedPtr.
struct PitchedPointer {
  void* start;
  std::size_t pitch;
  std::size_t width;
  std::size_t height;
};

// cudaMemcpy3DParms.
struct Copy3d {
  struct Place {
    const void* array;
    std::size_t x, y, z;
    PitchedPointer pointer;
  };

  Place from;
  Place to;
  Extent extent;
  Direction direction;
};

Copy copy_of(Rows to, Rows from, Extent extent, Direction direction);
Copy copy_of(const Copy3d& parameters);

Operation operation_for(Session& session, const Copy& copy);
Operation operation_for(Session& session, const Fill& fill);

// The arguments are given one by one, or else packed, in the `extra` of cuLaunchKernel.
Launch launch_of(Session& session, const void* kernel, const LaunchShape& shape, void** arguments,
                 void** extra = nullptr);
Operation operation_for(Session& session, Launch launch);

Operation host_operation(std::function<void()> function);

}  // namespace warpsmith::exec
