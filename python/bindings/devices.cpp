#include "devices.h"

#include <map>

#include "borrower.h"
#include "defaults.h"
#include "driver/api.h"

namespace warpsmith::python {
namespace {

using driver::kLegacyStream;
using DevicesByTarget = std::map<std::string, Device, std::less<>>;

// A stream's handle holds its idle memory and its unreported ids, so it is kept. None is ever destroyed: NVIDIA's
// driver may shut down first.
DevicesByTarget& devices_at(GpuPlace place) {
  static auto& kept = *new std::map<std::pair<int, std::uintptr_t>, DevicesByTarget>;
  return kept[{place.ordinal, place.stream == kLegacyStream ? 0 : place.stream}];
}

void synchronize(nb::handle stream, int gpu) {
  const GpuPlace place{gpu, Borrower{stream}.gpu().value_or(GpuPlace{}).stream};
  choose_device("cuda", {}, place);
  const DevicesByTarget devices = devices_at(place);
  without_gil([&] {
    for (const auto& entry : devices) entry.second.synchronize();
  });
}

}  // namespace

Device choose_device(std::string_view name, std::string_view target, const std::optional<GpuPlace>& place) {
  if (!place || (name != "auto" && name != "cuda")) return Device::named(name, target);
  DevicesByTarget& devices = devices_at(*place);
  if (const auto found = devices.find(target); found != devices.end()) return found->second;
  Device device = Device::cuda(target, place->ordinal);
  if (place->stream > kLegacyStream) device = device.on_stream(std::bit_cast<void*>(place->stream));
  return devices.emplace(target, device).first->second;
}

void bind_devices(nb::module_& module) {
  module.def("synchronize", synchronize, nb::arg("stream").none() = nb::none(), nb::arg("gpu") = 0,
             "Waits for a stream, and raises Error if a run on it met an id outside its table.");
  module.def(
      "describe_device",
      [](OptionalWord device, OptionalWord target) {
        const Defaults defaults = current_defaults();
        return Device::named(device.value_or(defaults.device), target.value_or(defaults.target)).description();
      },
      nb::arg("device").none() = nb::none(), nb::arg("target").none() = nb::none(),
      "What `run` would use for arrays on the host, and whether a GPU's driver would compile the kernels from PTX.");
}

}  // namespace warpsmith::python
