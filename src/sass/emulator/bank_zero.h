// Constant bank 0 of one launch: the words that a driver fills in, and then the parameters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/launch_shape.h"
#include "sass/emulator/grid.h"
#include "sass/isa/kernel.h"

namespace warpsmith::emulator {

std::size_t parameter_bytes(const sass::Kernel& kernel);

class BankZero {
 public:
  // Throws if there are too few bytes of parameters.
  BankZero(const sass::Kernel& kernel, const LaunchShape& shape, const std::optional<Dim3>& cluster,
           std::span<const std::byte> parameters);
  BankZero(const BankZero&) = delete;
  BankZero& operator=(const BankZero&) = delete;

  // The generic address of `__constant__` data, and the workspace of a cooperative launch, which is otherwise null.
  void put_addresses(const std::byte* constants, const Region& workspace);

  BankView view() const { return {bytes_, modelled_}; }

  // The parameters have a generic address too, by which a kernel reads a tensor map that it was passed.
  Region parameters() const { return {"the parameters", bytes_.subspan(modelled_.size()), false}; }

 private:
  template <typename T>
  void put(std::size_t offset, const T& value);

  void put_cluster(const sass::ClusterWords& at, const Dim3& grid, const std::optional<Dim3>& cluster);

  const sass::DriverWords& words_;
  std::vector<std::byte> storage_;
  std::span<std::byte> bytes_;
  std::vector<std::uint8_t> modelled_;
};

}  // namespace warpsmith::emulator
