#include "exec/cudart/registry.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "exec/cudart/errors.h"
#include "sass/cubin/cubin.h"

namespace warpsmith::exec {
namespace {

// __fatBinC_Wrapper_t.
struct FatbinWrapper {
  static constexpr std::uint32_t kMagic = 0x4662'43B1;

  std::uint32_t magic;
  std::uint32_t version;
  const void* fatbin;
};

const sass::Target& commonest_target(const std::vector<std::span<const std::byte>>& images) {
  std::vector<std::vector<const sass::Target*>> held(images.size());
  std::ranges::transform(images, held.begin(), sass::targets_in);
  const auto images_run_by = [&](const sass::Target& gpu) {
    const auto runs = [&](const sass::Target* code) { return code->sm / 10 == gpu.sm / 10 && code->sm <= gpu.sm; };
    return std::ranges::count_if(held, [&](const auto& targets) { return std::ranges::any_of(targets, runs); });
  };
  const sass::Target& best = *std::ranges::max_element(sass::all_targets(), {}, images_run_by);
  return images_run_by(best) > 0 ? best : sass::default_target();
}

}  // namespace

std::span<const std::byte> code_at(const void* image) {
  if (image == nullptr) refuse(Status::kInvalidValue, "the image is null");
  if (std::memcmp(image, &FatbinWrapper::kMagic, sizeof FatbinWrapper::kMagic) == 0) {
    image = static_cast<const FatbinWrapper*>(image)->fatbin;
  }
  if (const std::size_t size = sass::image_size(image)) return {static_cast<const std::byte*>(image), size};
  if (std::strstr(static_cast<const char*>(image), ".target") != nullptr) {
    fail(errors::kCallNotEmulated,
         "the program loads PTX, which only a real driver compiles; load a cubin, from nvcc -cubin or nvrtcGetCUBIN");
  }
  refuse(Status::kInvalidImage, "the image is neither a cubin nor a fatbin");
}

Handle Registry::add_image(const void* image) {
  Dl_info info{};
  return images_.add({.code = code_at(image), .file = dladdr(image, &info) != 0 ? info.dli_fname : "the program"});
}

void Registry::remove_image(Handle image) {
  if (const Handle module = images_.at(image).module) device_.unload(module);
  std::erase_if(names_, [&](const auto& entry) { return entry.second.image == image; });
  images_.remove(image);
}

void Registry::add_name(Handle image, const void* host_address, std::string name) {
  names_.emplace(host_address, Name{image, std::move(name)});
}

void Registry::add_managed(Handle image, void** pointer, std::string name) {
  images_.at(image).managed.emplace_back(pointer, std::move(name));
}

const GpuModel& Registry::gpu(std::span<const std::byte> code) {
  if (gpu_) return *gpu_;
  std::vector<std::span<const std::byte>> images;
  images.reserve(images_.all().size() + 1);
  for (const auto& [handle, image] : images_.all()) images.push_back(image.code);
  if (!code.empty()) images.push_back(code);
  const sass::Target* named = sass::find_target(settings_.sm);
  const sass::Target& target = named != nullptr ? *named : commonest_target(images);
  return gpu_.emplace(GpuModel{target.sm / 10, target.sm % 10, &target, settings_.options.multiprocessors});
}

Handle Registry::load(std::span<const std::byte> code) {
  const GpuModel& model = gpu(code);
  return device_.load(module_for_gpu(code, model.major, model.minor));
}

Handle Registry::module_of(Handle image) {
  Image& found = images_.at(image);
  if (found.module != nullptr) return found.module;
  try {
    found.module = load(found.code);
  } catch (const Error& error) {
    throw error.at(found.file);
  }
  for (const auto& [pointer, name] : found.managed) *pointer = device_.variable_named(found.module, name).data();
  return found.module;
}

Handle Registry::function_at(const void* address) {
  if (device_.functions.all().contains(address)) return address;
  if (!names_.contains(address)) misuse(Status::kInvalidFunction, "the function is not a kernel");
  const Name& name = names_.lower_bound(address)->second;
  return device_.function_named(module_of(name.image), name.mangled);
}

std::span<std::byte> Registry::variable_at(const void* address) {
  if (names_.contains(address)) {
    const Name& name = names_.lower_bound(address)->second;
    return device_.variable_named(module_of(name.image), name.mangled);
  }
  const Allocation* managed = device_.memory.find(address);
  if (managed != nullptr && managed->kind == MemoryKind::kManagedVariable) return managed->bytes;
  misuse(Status::kInvalidSymbol, "the symbol is not a __device__ or __constant__ variable; pass the variable itself");
}

void Registry::reset() {
  while (!device_.modules.all().empty()) device_.unload(device_.modules.all().begin()->first);
  for (auto& [handle, image] : images_.all()) {
    if (std::exchange(image.module, nullptr) != nullptr && !image.managed.empty()) module_of(handle);
  }
}

}  // namespace warpsmith::exec
