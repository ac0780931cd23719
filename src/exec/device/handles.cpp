#include "exec/device/handles.h"

#include <atomic>
#include <cstdint>

namespace warpsmith::exec {

Handle new_handle() {
  static std::atomic<std::uintptr_t> next = 0x1000;
  return reinterpret_cast<Handle>(next += 0x10);
}

}  // namespace warpsmith::exec
