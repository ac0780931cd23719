// Runs one test body on every device: each CPU vector width, compiled where it can be, and the emulator for each
// target.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "cpu/kernel.h"
#include "runtime/program.h"
#include "sass/isa/target.h"
#include "support/expect.h"

namespace warpsmith {

inline std::ostream& operator<<(std::ostream& out, const Device& device) { return out << device.description(); }

namespace test {

inline std::vector<Device> fused_devices() {
  std::vector<Device> devices;
  for (const cpu::VectorWidth width : cpu::vector_widths()) {
    devices.push_back(Device::cpu(name_of(width), JitUse::kAlways));
  }
  // Of Blackwell's targets this takes the one that differs most from sm_90. tests/random draws from them all.
  for (const char* target : {"sm_80", "sm_86", "sm_89", "sm_90", "sm_120"}) devices.push_back(Device::emulator(target));
  return devices;
}

inline std::vector<Device> reference_and_fused_devices() {
  std::vector<Device> devices = fused_devices();
  devices.push_back(Device::reference());
  return devices;
}

inline std::string device_label(const testing::TestParamInfo<Device>& info) {
  std::string label = info.param.description();
  std::erase_if(label, [](char c) { return c == '(' || c == ')'; });
  std::ranges::replace(label, ' ', '_');
  return label;
}

class DeviceTest : public testing::TestWithParam<Device> {
 protected:
  // The program's last output.
  static Tensor run(std::string_view text, const Inputs& inputs) {
    const Program program{text};
    return program.run(inputs, {.device = GetParam()}).at(program.outputs().back());
  }
};

// A tensor from the bits of its elements.
template <typename Bits>
Tensor from_bits(DType dtype, const std::vector<Bits>& bits) {
  return Tensor::from_bytes(dtype, {std::ssize(bits)}, std::as_bytes(std::span{bits}));
}

}  // namespace test
}  // namespace warpsmith
