#include "sass/emulator/bank_zero.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/fail.h"
#include "sass/emulator/block.h"
#include "sass/emulator/errors.h"
#include "sass/isa/demangle.h"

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

BankZero::BankZero(const sass::Kernel& kernel, const LaunchShape& shape, const std::optional<Dim3>& cluster,
                   std::span<const std::byte> parameters)
    : words_(kernel.target->driver_words) {
  const std::size_t needed = parameter_bytes(kernel);
  if (parameters.size() < needed) {
    fail(errors::kBadKernelArguments, "kernel '{}' takes {} bytes of parameters, but the launch gives {}",
         sass::brief_name(kernel.name), needed, parameters.size());
  }
  const sass::Target& target = *kernel.target;
  const std::size_t base = std::max(kernel.parameter_base, target.parameter_base);
  // ptxas may read a last, short parameter as part of a wider word.
  const std::size_t size = (base + needed + 15) / 16 * 16;
  constexpr std::size_t kAlignment = 256;
  storage_.resize(size + kAlignment);
  bytes_ = std::span{storage_}.subspan(-reinterpret_cast<std::uintptr_t>(storage_.data()) % kAlignment, size);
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
  put(at.library_shared, static_cast<std::uint32_t>(target.shared_base + library_shared_offset(kernel, shape)));
  put(target.descriptor_offset, std::uint64_t{0});  // It holds a cache policy, which changes no result.
  if (at.shared_window) put(*at.shared_window, kSharedWindow);
  put(at.parameter_address, reinterpret_cast<std::uintptr_t>(bytes_.data() + (at.addresses_whole_bank ? 0 : base)));
  const std::size_t last = base + std::max<std::size_t>(needed, 1) - 1;
  if (at.addresses_whole_bank) {
    put(at.parameter_end, static_cast<std::uint32_t>(last));
  } else {
    put(at.parameter_end, reinterpret_cast<std::uintptr_t>(bytes_.data() + last));
  }
  if (!at.cluster) return;
  put_cluster(*at.cluster, shape.grid, cluster);
  put(at.cluster->shared, target.shared_base + target.max_shared_bytes);
  put(at.cluster->alias_scope, std::uint32_t{0});
}

void BankZero::put_addresses(const std::byte* constants, const Region& workspace) {
  put(words_.constant_address, reinterpret_cast<std::uintptr_t>(constants));
  put(words_.grid_workspace, std::rotl(std::uint64_t{reinterpret_cast<std::uintptr_t>(workspace.bytes.data())}, 32));
}

// PTX gives a launch with no cluster shape clusters of one block.
void BankZero::put_cluster(const sass::ClusterWords& at, const Dim3& grid, const std::optional<Dim3>& cluster) {
  // Never too small, since the code truncates its product with a block's index.
  const auto reciprocal = [](std::uint32_t size) {
    const float nearest = 1.0F / static_cast<float>(size);
    return double{nearest} * size < 1 ? std::nextafter(nearest, 1.0F) : nearest;
  };
  const Dim3 size = cluster.value_or(Dim3{});
  put(at.is_explicit, std::uint32_t{cluster.has_value()});
  put(at.size, size);
  put(at.reciprocals, std::array{reciprocal(size.x), reciprocal(size.y), reciprocal(size.z)});
  put(at.count, clusters_in(grid, size));
  put(at.blocks, static_cast<std::uint32_t>(size.count()));
}

}  // namespace warpsmith::emulator
