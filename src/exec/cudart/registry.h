// The device code that nvcc's start-up code registers, by the host addresses that the program knows it by.
// A fatbin is read only when one of its kernels or variables is first used.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "exec/device/attributes.h"
#include "exec/device/device.h"
#include "exec/device/settings.h"

namespace warpsmith::exec {

class Registry {
 public:
  Registry(Device& device, const Settings& settings) : device_{device}, settings_{settings} {}

  Handle add_image(const void* image);
  void remove_image(Handle image);
  void add_name(Handle image, const void* host_address, std::string name);
  void add_managed(Handle image, void** pointer, std::string name);

  // Unless the settings name it, it is the oldest that runs the most of what has been registered when it is first
  // asked for, or else `code`.
  const GpuModel& gpu(std::span<const std::byte> code = {});

  // Loads the image, if that is not done, and points the program's `__managed__` variables into it.
  Handle module_of(Handle image);

  // A cubin or a fatbin that the program loads by a call.
  Handle load(std::span<const std::byte> code);

  // It takes a kernel's host function, or a handle that the device has given.
  Handle function_at(const void* address);
  std::span<std::byte> variable_at(const void* address);

  // Gives every variable its first value again.
  void reset();

 private:
  struct Image {
    std::span<const std::byte> code;
    std::string file;  // That holds it.
    Handle module = nullptr;
    std::vector<std::pair<void**, std::string>> managed;
  };

  struct Name {
    Handle image = nullptr;
    std::string mangled;
  };

  Device& device_;
  const Settings& settings_;
  std::optional<GpuModel> gpu_;
  Handles<Image> images_{"fatbin"};

  // Each file that instantiates a template registers it, and the linker has given them all one address.
  std::multimap<const void*, Name> names_;
};

// The cubin or fatbin at an address, which may be wrapped as nvcc wraps it. PTX is an error that says what to do.
std::span<const std::byte> code_at(const void* image);

}  // namespace warpsmith::exec
