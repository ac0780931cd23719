// Where a program runs. A Device is a small handle: all handles to one device share its kernel cache, and any thread
// may use them. With Math::kExact every device gives the same bits.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/tensor.h"

namespace warpsmith {

namespace runtime {
class Backend;
}

// Whether each kernel goes through the checker, and the emulator watches control codes, races and unwritten shared
// memory. That is slower.
enum class EmulatorChecks : std::uint8_t { kOn, kOff };

class Device {
 public:
  // `vectors` is "avx512", "avx2", "neon" or "portable". Empty means the best that this machine has.
  static Device cpu(std::string_view vectors = {});

  // Runs the cubins that a GPU would. An empty target means sm_86.
  static Device emulator(std::string_view target = {}, EmulatorChecks checks = EmulatorChecks::kOn);

  // The first GPU. An empty target means the newest that it runs. Throws if there is none.
  static Device cuda(std::string_view target = {});

  // Unfused scalar loops. It is slow, and it defines the results.
  static Device reference();

  // The GPU if there is one that runs our code, else the CPU.
  static Device automatic(std::string_view target = {});

  // "auto", "cpu", "emulator", "cuda" or "reference". Devices that need no target still check its spelling.
  static Device named(std::string_view name, std::string_view target = {}, EmulatorChecks checks = EmulatorChecks::kOn);

  // Such as "emulator", and "emulator (sm_86)".
  std::string_view name() const;
  const std::string& description() const;

  // Tensors in the device's memory, which is the host's for every device but the GPU. A tensor that is already where
  // it should be is returned as it is. Downloading waits for the device's work, as `synchronize` does.
  Tensor zeros(DType dtype, Shape shape) const;
  Tensor upload(const Tensor& tensor) const;
  Tensor download(const Tensor& tensor) const;
  void synchronize() const;

  // How many kernels this process has compiled for the device. A hit in the cache does not count.
  std::uint64_t kernels_compiled() const;

  runtime::Backend& backend() const { return *backend_; }

 private:
  explicit Device(runtime::Backend& backend) : backend_{&backend} {}

  runtime::Backend* backend_;
};

}  // namespace warpsmith
