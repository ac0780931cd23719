#include "runtime/device.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <tuple>

#include "core/fail.h"
#include "core/text.h"
#include "driver/driver.h"
#include "runtime/backend.h"
#include "runtime/errors.h"

namespace warpsmith {
namespace {

// The one back end of a kind with these settings. It is never destroyed: NVIDIA's driver may shut down first.
template <auto kMake, typename... Settings>
runtime::Backend& backend_for(Settings... settings) {
  static std::mutex mutex;
  static auto& made = *new std::map<std::tuple<Settings...>, std::unique_ptr<runtime::Backend>>;
  const std::scoped_lock lock{mutex};
  std::unique_ptr<runtime::Backend>& backend = made[{settings...}];
  if (backend == nullptr) backend = kMake(settings...);
  return *backend;
}

const sass::Target* target_if_named(std::string_view target) {
  return target.empty() ? nullptr : &sass::target_named(target);
}

}  // namespace

Device Device::cpu(std::string_view vectors) {
  const auto widths = cpu::vector_widths();
  const auto width =
      std::ranges::find_if(widths, [&](auto each) { return vectors.empty() || name_of(each) == vectors; });
  if (width == widths.end()) {
    fail(errors::kUnknownDevice, "this processor has no '{}' vectors; it has {}", vectors,
         join(widths, ", ", [](auto each) { return name_of(each); }));
  }
  return Device{backend_for<runtime::make_cpu_backend>(*width)};
}

Device Device::emulator(std::string_view target, EmulatorChecks checks) {
  const sass::Target& chosen = target.empty() ? sass::default_target() : sass::target_named(target);
  return Device{backend_for<runtime::make_emulator_backend>(&chosen, checks == EmulatorChecks::kOn)};
}

Device Device::cuda(std::string_view target) {
  const sass::Target* asked = target_if_named(target);
  const driver::GpuInfo gpu = driver::Gpu{}.info();
  const sass::Target* newest = sass::target_for_gpu(gpu.major, gpu.minor);
  if (newest == nullptr) {
    fail(errors::kUnsupportedGpu,
         "{} has compute capability {}.{}, and runs none of {}; use the cpu or emulator device", gpu.name, gpu.major,
         gpu.minor, join(sass::all_targets(), ", ", [](const auto& each) { return each.name; }));
  }
  if (asked != nullptr && (asked->sm / 10 != gpu.major || asked->sm > newest->sm)) {
    fail(errors::kUnsupportedGpu, "{} cannot run {} code; use {}, or leave the target out", gpu.name, asked->name,
         newest->name);
  }
  return Device{backend_for<runtime::make_cuda_backend>(asked != nullptr ? asked : newest)};
}

Device Device::reference() { return Device{backend_for<runtime::make_reference_backend>()}; }

Device Device::automatic(std::string_view target) {
  target_if_named(target);
  if (driver::why_no_gpu()) return cpu();
  const driver::GpuInfo gpu = driver::gpus().front();
  return sass::target_for_gpu(gpu.major, gpu.minor) != nullptr ? cuda(target) : cpu();
}

Device Device::named(std::string_view name, std::string_view target, EmulatorChecks checks) {
  target_if_named(target);
  if (name == "auto") return automatic(target);
  if (name == "cpu") return cpu();
  if (name == "emulator") return emulator(target, checks);
  if (name == "cuda") return cuda(target);
  if (name == "reference") return reference();
  constexpr auto kNames = std::to_array<std::string_view>({"auto", "cpu", "emulator", "cuda", "reference"});
  fail(errors::kUnknownDevice, "'{}' is not a device; the devices are {}{}", name, join(kNames),
       suggestion(name, kNames));
}

std::string_view Device::name() const { return std::string_view{description()}.substr(0, description().find(' ')); }
const std::string& Device::description() const { return backend_->description(); }
Tensor Device::zeros(DType dtype, Shape shape) const { return backend_->memory().zeros(dtype, std::move(shape)); }
Tensor Device::upload(const Tensor& tensor) const { return backend_->memory().upload(tensor); }
Tensor Device::download(const Tensor& tensor) const { return backend_->memory().download(tensor); }
void Device::synchronize() const { backend_->memory().synchronize(); }
std::uint64_t Device::kernels_compiled() const { return backend_->kernels_compiled(); }

}  // namespace warpsmith
