// Constant bank 0 of one launch: the words that a driver fills in, and then the parameters.
#pragma once

#include <cstddef>
#include <cstdint>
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
  BankZero(const sass::Kernel& kernel, const LaunchShape& shape, std::span<const std::byte> parameters);

  BankView view() const { return {bytes_, modelled_}; }

 private:
  template <typename T>
  void put(std::size_t offset, const T& value);

  void put_clusters_of_one_block(const sass::ClusterWords& at, const Dim3& grid);

  std::vector<std::byte> bytes_;
  std::vector<std::uint8_t> modelled_;
};

}  // namespace warpsmith::emulator
