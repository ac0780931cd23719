#include "sass/emulator/bank_zero.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/fail.h"
#include "sass/emulator/errors.h"

namespace warpsmith::emulator {

std::size_t parameter_bytes(const sass::Kernel& kernel) {
  std::size_t bytes = 0;
  for (const sass::Parameter& parameter : kernel.parameters) {
    bytes = std::max(bytes, std::size_t{parameter.offset} + parameter.size);
  }
  return bytes;
}

template <typename T>
void BankZero::put(std::size_t offset, const T& value) {
  std::memcpy(&bytes_[offset], &value, sizeof value);
  std::fill_n(&modelled_[offset], sizeof value, 1);
}

BankZero::BankZero(const sass::Kernel& kernel, const LaunchShape& shape, std::span<const std::byte> parameters) {
  const std::size_t needed = parameter_bytes(kernel);
  if (parameters.size() < needed) {
    fail(errors::kBadKernelArguments, "kernel '{}' takes {} bytes of parameters, but the launch gives {}", kernel.name,
         needed, parameters.size());
  }
  const sass::Target& target = *kernel.target;
  const std::size_t base = std::max(kernel.parameter_base, target.parameter_base);
  // ptxas may read a last, short parameter as part of a wider word.
  bytes_.resize((base + needed + 15) / 16 * 16);
  modelled_.resize(base);
  std::ranges::copy(parameters.first(needed), bytes_.begin() + static_cast<std::ptrdiff_t>(base));

  const sass::DriverWords& at = target.driver_words;
  put(at.block_size, shape.block);
  put(at.grid_size, shape.grid);
  put(at.local_window, kLocalWindow);
  put(at.stack_pointer, kStackTop);
  put(at.dynamic_shared, shape.dynamic_shared_bytes);
  put(at.multiprocessors, std::uint32_t{1});
  put(at.reserved_shared, target.shared_base);
  put(target.descriptor_offset, std::uint64_t{0});  // It holds a cache policy, which changes no result.
  if (at.shared_window) put(*at.shared_window, kSharedWindow);
  if (at.cluster) put_clusters_of_one_block(*at.cluster, shape.grid);
}

// PTX defines a launch with no cluster shape in this way.
void BankZero::put_clusters_of_one_block(const sass::ClusterWords& at, const Dim3& grid) {
  put(at.is_explicit, std::uint32_t{0});
  put(at.size, Dim3{1, 1, 1});
  put(at.reciprocals, std::array{1.0F, 1.0F, 1.0F});
  put(at.count, grid);
  put(at.blocks, std::uint32_t{1});
}

}  // namespace warpsmith::emulator
